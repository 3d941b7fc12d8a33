package main

import (
	"errors"
	"fmt"

	"snapmri/device"
	"snapmri/internal/train"
	"snapmri/sense"
)

const (
	rate = 1e-3 // as in scripts/twin/learner.py
	// stepsPerRun lets a GPU's host run ahead, as it does in training.
	stepsPerRun = 4
)

// train times a step on strips of the scene, and writes the twin's case.
func (b *bench) train(s scene) error {
	batch, rows := b.flags.Int("batch"), b.flags.Int("rows")
	if batch < 1 || rows < 1 || rows > s.height {
		return fmt.Errorf("choose a --batch of 1 or more, and 1 to %d --rows", s.height)
	}
	full := s.full()
	problem, err := s.prepare(full)
	if err != nil {
		return err
	}
	var scans []sense.Scan
	var truth []complex64
	whole, row := problem.Truth(full), s.cols()*device.Sets
	for i := range batch {
		top := (s.height - rows) * (i + 1) / (batch + 1)
		scans, truth = append(scans, problem.Scan.Strip(top, top+rows)), append(truth, whole[top*row:][:rows*row]...)
	}

	c := twinCase{}
	drill := train.NewDrill(recorder{b.dev, c}, b.model, scans, truth)
	defer drill.Free()
	drill.Step(rate)
	losses, gradient, weights := drill.Outcome()
	c.add("truth", device.Floats(truth), rows, s.cols(), device.Channels)
	c.add("times", drill.Times(), 1, 1, 2)
	c.add("losses", losses)
	for _, l := range b.model.Layers() {
		c.add("gradient."+l.Name, l.Of(gradient), l.Out)
		c.add("weights."+l.Name, l.Of(weights), l.Out)
	}

	seconds, err := b.fastest(func() error {
		for range stepsPerRun {
			drill.Step(rate)
		}
		return nil
	})
	if err != nil {
		return err
	}
	seconds /= stepsPerRun
	fmt.Printf("Training step, %d strips of %d x %d, on %s: %.2f ms\n", batch, rows, s.cols(), b.dev.Name(), 1e3*seconds)

	w := newStopwatch(b.dev)
	watched := train.NewDrill(w, b.model, scans, truth)
	defer watched.Free()
	err = b.profile(w, func() error {
		w.phase("convolutions", "losses, optimiser and the rest")
		watched.Step(rate)
		return nil
	})
	job := "train-" + s.name
	return errors.Join(err, b.record(job, "snapmri", seconds), c.write(b.path(job+".case"), scans))
}
