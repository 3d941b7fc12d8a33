package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"snapmri/internal/batch"
	"snapmri/internal/metrics"
	"snapmri/internal/pipeline"
	"snapmri/internal/sweep"
	"snapmri/recon"
)

// file is what a pass found in one input.
type file struct {
	fingerprint string
	// patient is empty where the file does not say.
	patient string
	// errors has one entry for each acceleration.
	errors []histogram
}

// pass reconstructs the inputs with one model.
type pass struct {
	*Config
	engine *pipeline.Engine
	first  bool

	mu sync.Mutex
	// files holds the inputs that could be used, by path.
	files map[string]*file
}

// run is a batch.Job.
func (p *pass) run(ctx context.Context, task *batch.Task) (outcome batch.Outcome, err error) {
	stamp, err := batch.NewStamp(task.Path)
	if err != nil {
		return outcome, err
	}
	scan, err := sweep.Open(ctx, p.Scans, task.Input)
	if errors.As(err, new(sweep.Ignored)) {
		return batch.Outcome{Status: batch.Ignored, Message: err.Error()}, nil
	}
	if err != nil {
		return outcome, err
	}
	defer func() { _ = scan.Close() }()
	f := &file{patient: cmp.Or(scan.PatientID, scan.Header.Subject.ID), errors: make([]histogram, len(p.Accels))}
	if f.fingerprint, err = batch.Fingerprint(ctx, task.Path); err != nil {
		return outcome, err
	}
	err = p.engine.EachImage(ctx, task, len(scan.Images), func(ctx context.Context, i int) error { return p.measure(ctx, task, scan, i, f) })
	if err = cmp.Or(stamp.Check(task.Path), err); err != nil {
		return outcome, err
	}
	if f.errors[0].total() == 0 {
		return outcome, errors.New("it shows no anatomy to calibrate on; leave it out")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files[task.Path] = f
	outcome = batch.Outcome{Status: batch.Done, Images: len(scan.Images)}
	if p.first {
		outcome.Notes = scan.Notes
	}
	return outcome, nil
}

// measure adds image i to f, at every acceleration.
func (p *pass) measure(ctx context.Context, task *batch.Task, scan *sweep.Scan, i int, f *file) error {
	full, reference, err := scan.Read(ctx, i)
	if err != nil {
		return err
	}
	options, undersampling := p.Settings.Options, p.Settings.Undersampling
	options.Image = i
	for k, accel := range p.Accels {
		undersampling.Accel = accel
		mask, err := scan.Mask(undersampling)
		if err != nil {
			return fmt.Errorf("at x%g: %w", accel, err)
		}
		problem, err := recon.Prepare(full.Undersample(mask), p.Settings.Sigma)
		if err != nil {
			return fmt.Errorf("image %d at x%g: %w", i, accel, err)
		}
		var h histogram
		err = p.engine.Do(ctx, task, func(r *recon.Reconstructor) error {
			result, err := r.Run(problem, options)
			if err == nil {
				h.add(result, reference, metrics.HalfWidth(p.Coverage, metrics.Known))
			}
			return err
		})
		if err != nil {
			return err
		}
		p.mu.Lock()
		f.errors[k].addScaled(1, &h) // Counts add up exactly, in any order.
		p.mu.Unlock()
	}
	return nil
}
