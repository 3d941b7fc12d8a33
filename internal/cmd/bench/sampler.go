package main

import (
	"errors"
	"fmt"

	"snapmri/device"
	"snapmri/internal/graph"
	"snapmri/net"
	"snapmri/sense"
	"snapmri/snap"
)

// sampler times a prepared slice from its upload to its last draw, and writes the twin's case.
func (b *bench) sampler(s scene) error {
	if b.model.Isotropic {
		return errors.New("the twin has no isotropic source; use another model")
	}
	problem, err := s.prepare(s.full())
	if err != nil {
		return err
	}
	network, c := b.model.Upload(b.dev), twinCase{}
	defer network.Weights.Free()
	err = sample(recorder{b.dev, c}, network, problem.Scan, func(name string, x *graph.Node) {
		c.add(name, graph.Read(b.dev, x)[0], x.H, x.W, x.C)
	})
	if err != nil {
		return err
	}
	seconds, err := b.fastest(func() error { return sample(b.dev, network, problem.Scan, func(string, *graph.Node) {}) })
	if err != nil {
		return err
	}
	fmt.Printf("Sampler, %v, %d virtual coils, on %s: %.2f ms, or %.3f ms per draw\n",
		s, problem.Scan.Coils, b.dev.Name(), 1e3*seconds, 1e3*seconds/draws)
	job := "sampler-" + s.name
	return errors.Join(b.record(job, "snapmri", seconds), c.write(b.path(job+".case"), []sense.Scan{problem.Scan}))
}

// sample draws as recon does, without the statistics, and shows each result on its way.
func sample(dev device.Device, network net.Network, scan sense.Scan, show func(name string, x *graph.Node)) error {
	arena, op := graph.Arena{Device: dev}, sense.Upload(dev, []sense.Scan{scan}, cgSteps)
	defer op.Free()
	defer arena.Free()
	source := snap.NewSource(&arena, op, cgSteps, 0)
	flow := snap.NewFlow(source, network)
	flow.Keep(&arena)
	show("sigma", op.Sigma())
	show("estimate", source.Mean)
	show("deviations", graph.Const(source.Probes))
	show("mean", flow.Mean)
	show("scale", flow.Scale())
	latest := arena.Alloc(flow.Mean.Shape)
	compile := func(d, _ *graph.Node) []graph.Store { return []graph.Store{{Dst: latest, Value: flow.Draw(d, 1)}} }
	return source.Sample(dev, draws, compile, func(int) error {
		show("draws", graph.Const(latest))
		return nil
	})
}
