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
	wide        bool // whether the data leave so much open that the head's errors show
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
		// With fewer samples than pixels, even a narrow posterior's errors can crowd into them.
		scarce := p.Scan.Coils*len(p.Scan.Lines) < p.Scan.Cols
		if post.wide = scarce || post.overSigma(graph.Mul(post.scale, post.op.Reach)) > 1.5*1.5; post.wide {
			post.restrain()
		}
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

// overSigma returns the mean square of x, in units of σ².
func (p *Posterior) overSigma(x *graph.Node) float64 {
	return float64(graph.Read(p.arena.Device, graph.Mean(graph.Square(graph.Div(x, p.op.Sigma())), graph.Total))[0][0])
}

// firstDraw returns the draw from the source's first deviation.
func (p *Posterior) firstDraw(steps int) *graph.Node {
	return p.draw(graph.Const(p.source.Probes.View(0, p.mean.Shape)), steps)
}

// restrain sets the least snap.Flow.Restraint that keeps the draws' residual near its target.
// A small head keeps a draw in the null space only roughly.
func (p *Posterior) restrain() {
	const target = 1.1 // in units of σ
	own := p.overSigma(p.op.Residual(p.mean))
	// leak is what a draw adds to the mean's residual. It falls linearly with the restraint.
	leak := func() float64 { return math.Sqrt(max(p.overSigma(p.op.Residual(p.firstDraw(1)))-own, 0)) }
	room, free := math.Sqrt(max(target*target-own, 0)), leak()
	if free > room {
		p.flow.Restraint = 1
		if held := leak(); held < room {
			p.flow.Restraint = float32((free - room) / (free - held))
		}
	}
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
