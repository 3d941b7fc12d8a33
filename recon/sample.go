package recon

import (
	"errors"
	"math"

	"snapmri/device"
	"snapmri/internal/graph"
	"snapmri/snap"
)

// Sample makes the draws and returns their statistics. Of the options it reads Draws, Steps and Each.
func (p *Posterior) Sample(o Options) (*Result, error) {
	if o.Each == nil {
		return p.sample(o, nil)
	}
	images, magnitudes := make([]float32, p.mean.Len()), make([]float32, p.mean.PerPixel().Len())
	return p.sample(o, func(draw int, x, magnitude device.Tensor) error {
		p.arena.Device.Download(images, x)
		p.arena.Device.Download(magnitudes, magnitude)
		return o.Each(draw, p.complexDraw(images, magnitudes))
	})
}

// Study is Sample for those who score the draws. each receives the magnitudes of each in turn, which it may not
// keep. misfit is the first draw's root-mean-square residual on the measured lines, over σ.
func (p *Posterior) Study(o Options, each func(draw int, magnitudes []float32)) (r *Result, misfit float64, err error) {
	dev, all := p.arena.Device, make([]float32, p.mean.PerPixel().Len())
	r, err = p.sample(o, func(draw int, x, magnitude device.Tensor) error {
		if draw == 0 {
			misfit = math.Sqrt(p.overSigma(p.op.Residual(graph.Const(x))))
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
	if p.wide {
		statistics.Match(&arena, p.firstDraw(o.Steps))
	}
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
