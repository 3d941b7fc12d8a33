package snap

import (
	"snapmri/device"
	"snapmri/internal/graph"
)

// Sample runs the program that compile builds once for each of count draws of one measurement, and calls
// done after each. compile is given the draw's deviation d and a unit normal for each pixel.
//
// Draws come in pairs, d and -d. Each is an exact source draw, but a pair costs one solve and its mean is
// nearly free of sampling noise. Memory does not depend on count.
func (s *Source) Sample(dev device.Device, count int, compile func(d, normal *graph.Node) []graph.Store, done func(draw int) error) error {
	arena := graph.Arena{Device: dev}
	defer arena.Free()
	shape := s.Mean.Shape
	d, normal := arena.Alloc(shape), arena.Alloc(s.Mean.PerPixel())
	program := graph.Compile(dev, compile(graph.Variable(&d), graph.Variable(&normal))...)
	defer program.Free()

	batch, spare := s.Probes, arena.Alloc(s.Probes.Shape)
	pairs := (count + 1) / 2
	for draw := range count {
		pair := draw / 2
		if draw%2 == 1 {
			dev.Map(d, device.Func{Op: device.Affine, P: -1}, d, device.Tensor{})
			dev.Map(normal, device.Func{Op: device.Affine, P: -1}, normal, device.Tensor{})
		} else {
			if pair > 0 && pair%Probes == 0 {
				next := s.Deviations(pair, min(Probes, pairs-pair))
				batch = spare.View(0, next.Shape)
				graph.Run(dev, graph.Store{Dst: batch, Value: next})
			}
			dev.Map(d, device.Func{Op: device.Affine, P: 1}, batch.View(pair%Probes*shape.Len(), shape), device.Tensor{})
			if draw+1 < count {
				dev.Random(normal, device.Key(s.key, useThermal, 0), uint32(pair))
			} else { // nothing would cancel it in the mean
				dev.Map(normal, device.Func{Op: device.Fill}, device.Tensor{}, device.Tensor{})
			}
		}
		program.Run()
		if err := done(draw); err != nil {
			return err
		}
	}
	return nil
}
