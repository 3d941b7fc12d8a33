package recon

import (
	"errors"
	"math"

	"snapmri/device"
	"snapmri/internal/graph"
	"snapmri/sense"
	"snapmri/snap"
)

// Posterior is a slice after the work that all its draws share. Free it when done.
type Posterior struct {
	problem     *Problem
	arena       graph.Arena
	op          *sense.Operator
	source      *snap.Source
	flow        *snap.Flow // nil when every line was measured
	mean, scale *graph.Node
	meter       snap.Meter
	misfit      float64
}

// Encode builds the source and runs the encoder. Of the options it reads all but Draws, Steps and Each.
func (r *Reconstructor) Encode(p *Problem, o Options) (*Posterior, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	if r.model.Architecture.Hints != sense.HintChannels {
		return nil, errors.New("the model was made for other inputs; use one from snapmri train or calibrate")
	}
	post := &Posterior{problem: p, arena: graph.Arena{Device: r.dev}, op: sense.Upload(r.dev, []sense.Scan{p.Scan}, o.CGSteps)}
	post.source = snap.NewSource(&post.arena, post.op, o.CGSteps, device.Key(o.Seed, 0, uint32(o.Image)))
	if r.model.Isotropic {
		post.source = post.source.Isotropic(&post.arena)
	}
	if len(p.Scan.Lines) == p.Scan.Cols {
		post.mean, post.scale = post.op.PutBack(post.source.Mean), graph.Scalar(0)
		post.arena.Keep(&post.mean)
	} else {
		post.flow = snap.NewFlow(post.source, r.network)
		post.flow.Keep(&post.arena)
		post.mean, post.scale = post.flow.Mean, post.flow.Scale()
		post.flow.Restraint = post.restraint()
	}
	post.misfit = float64(graph.Read(r.dev, post.op.Misfit(post.mean))[0][0])
	post.meter = post.newMeter(!o.NoNoiseFloor)
	// The network has met few scans that fit so badly, and underrates their error.
	doubt := math.Sqrt(min(max(post.misfit/MisfitLimit, 1), 4))
	post.meter.Scale = float32(doubt * r.model.Scale(p.Scan.Accel()))
	return post, nil
}

// Free releases the device's memory.
func (p *Posterior) Free() {
	p.arena.Free()
	p.op.Free()
}

// restraint returns the snap.Flow.Restraint that keeps the draws' residual near 1.1 σ. A small head keeps
// a draw in the null space only roughly, which shows where the posterior is several times wider than σ.
func (p *Posterior) restraint() float32 {
	const widest, target = 1.5, 1.1 // in units of σ
	squares := func(nodes ...*graph.Node) (all []float64) {
		for i, n := range nodes {
			nodes[i] = graph.Mean(graph.Square(graph.Div(n, p.op.Sigma())), graph.Total)
		}
		for _, values := range graph.Read(p.arena.Device, nodes...) {
			all = append(all, float64(values[0]))
		}
		return all
	}
	if squares(graph.Mul(p.scale, p.op.Reach))[0] < widest*widest {
		return 0
	}
	first := p.flow.Draw(graph.Const(p.source.Probes.View(0, p.mean.Shape)), 1)
	residuals := squares(p.op.Residual(p.mean), p.op.Residual(first))
	room, excess := max(target*target-residuals[0], 0), residuals[1]-residuals[0]
	if !(excess > room) {
		return 0
	}
	return float32(1 - math.Sqrt(room/excess))
}

// newMeter returns the way from an image to the root sum of squares of the stored coils.
//
// Coil images hold more than the maps can express: noise, and signal where the maps are wrong. That floor is
// known for the measured lines, and only the thermal noise of the others is added. So a fully sampled scan
// comes back exactly.
func (p *Posterior) newMeter(withFloor bool) snap.Meter {
	c := p.problem.coils
	mean := make([]complex64, p.mean.Len()/2)
	copy(device.Floats(mean), graph.Read(p.arena.Device, p.mean)[0])
	power, gain := c.Power(mean)
	unmeasured := (1 - c.Share) * c.NoiseFloor()
	for i := range power {
		power[i] = float32((float64(power[i]) + unmeasured) / (c.Scale * c.Scale))
		gain[i] = float32(float64(gain[i]) / c.Scale)
	}
	pixels := p.mean.PerPixel()
	m := snap.Meter{Floor: graph.Scalar(0), Least: float32(c.Thermal / c.Scale)}
	m.Weight = graph.Square(graph.Mul(graph.Values(pixels, gain...), p.op.Reach))
	if withFloor {
		expressed := graph.Sum(graph.Mul(m.Weight, graph.Square(p.op.PutBack(p.mean))), pixels)
		m.Floor = graph.Sub(graph.Values(pixels, power...), expressed)
	}
	p.arena.Keep(&m.Weight, &m.Floor)
	return m
}

// read returns magnitudes in the result's size and units.
func (p *Posterior) read(magnitudes ...*graph.Node) [][]float32 {
	images := graph.Read(p.arena.Device, magnitudes...)
	for i := range images {
		images[i] = p.toResult(images[i])
	}
	return images
}

// toResult crops and scales magnitudes in place.
func (p *Posterior) toResult(magnitudes []float32) []float32 {
	magnitudes, scale := crop(p.problem, magnitudes), p.problem.coils.Scale
	for i, v := range magnitudes {
		magnitudes[i] = float32(float64(v) * scale)
	}
	return magnitudes
}

// Regressor returns the magnitude of the encoder's mean: the image without any draw.
func (p *Posterior) Regressor() []float32 { return p.read(p.meter.Magnitude(p.mean))[0] }

// Sense returns the magnitude of the Tikhonov estimate under a prior as wide as the tissue is bright.
func (p *Posterior) Sense(steps int) []float32 {
	const prior = 0.25
	x := p.op.Solve(nil, p.op.Data(), graph.Square(graph.Scale(1/prior, p.op.Sigma())), steps, 0)
	return p.read(snap.Meter{Weight: p.meter.Weight, Floor: graph.Scalar(0)}.Magnitude(x))[0]
}

// draw returns the draw that the deviation d leads to.
func (p *Posterior) draw(d *graph.Node, steps int) *graph.Node {
	if p.flow == nil {
		return graph.Mix(1, p.mean, 0, d)
	}
	return p.flow.Draw(d, steps)
}

// Sample makes the draws and returns their statistics. Of the options it reads Draws, Steps and Each.
func (p *Posterior) Sample(o Options) (*Result, error) {
	if o.Each == nil {
		return p.sample(o, nil)
	}
	return p.sample(o, func(draw int, x, magnitude device.Tensor) error {
		return o.Each(draw, p.complexDraw(device.Read(p.arena.Device, x), device.Read(p.arena.Device, magnitude)))
	})
}

// Study is Sample for those who score the draws. each receives the magnitudes of each in turn, which it may not
// keep. misfit is the first draw's root-mean-square residual on the measured lines, over σ.
func (p *Posterior) Study(o Options, each func(draw int, magnitudes []float32)) (r *Result, misfit float64, err error) {
	dev, all := p.arena.Device, make([]float32, p.mean.PerPixel().Len())
	r, err = p.sample(o, func(draw int, x, magnitude device.Tensor) error {
		if draw == 0 {
			misfit = float64(graph.Read(dev, graph.Div(p.op.Residual(graph.Const(x)), p.op.Sigma()))[0][0])
		}
		dev.Download(all, magnitude)
		each(draw, p.toResult(all))
		return nil
	})
	return r, misfit, err
}

// sample calls each, unless it is nil, with every draw and its calibrated magnitude.
func (p *Posterior) sample(o Options, each func(draw int, x, magnitude device.Tensor) error) (*Result, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	dev := p.arena.Device
	arena := graph.Arena{Device: dev}
	defer arena.Free()
	statistics := snap.NewStatistics(&arena, p.meter, p.mean, p.scale)
	var latest [2]device.Tensor
	compile := func(d, normal *graph.Node) []graph.Store {
		x := p.draw(d, o.Steps)
		magnitude, stores := statistics.Add(x, normal)
		if each != nil {
			latest = [2]device.Tensor{arena.Alloc(x.Shape), arena.Alloc(magnitude.Shape)}
			stores = append(stores, graph.Store{Dst: latest[0], Value: x}, graph.Store{Dst: latest[1], Value: magnitude})
		}
		return stores
	}
	err = p.source.Sample(dev, o.Draws, compile, func(draw int) error {
		if each == nil {
			return nil
		}
		return each(draw, latest[0], latest[1])
	})
	if err != nil {
		return nil, err
	}
	maps := p.read(statistics.Result(o.Draws))
	if err := dev.Err(); err != nil {
		return nil, err
	}
	for i, v := range maps[0] {
		if !(v+maps[1][i] <= math.MaxFloat32) {
			return nil, errors.New("the reconstruction is not finite; check the scan's values and the model")
		}
	}
	return &Result{
		Height: p.problem.Height, Width: p.problem.Width, Image: maps[0], Uncertainty: maps[1],
		Accel: p.problem.Scan.Accel(), Noise: p.problem.coils.Thermal, Misfit: p.misfit, Flagged: p.misfit > MisfitLimit,
	}, nil
}

// complexDraw gives each magnitude the phase of its first set.
func (p *Posterior) complexDraw(x, magnitudes []float32) []complex64 {
	pixels := make([]complex64, len(magnitudes))
	for i := range pixels {
		re, im := float64(x[i*p.mean.C])+1e-30, float64(x[i*p.mean.C+1])
		k := float64(magnitudes[i]) * p.problem.coils.Scale / math.Sqrt(re*re+im*im)
		pixels[i] = complex64(complex(k*re, k*im))
	}
	return crop(p.problem, pixels)
}
