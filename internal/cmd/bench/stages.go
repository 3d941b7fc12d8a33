package main

import (
	"errors"
	"fmt"
	"math"
	"os"

	"snapmri/internal/reader"
	"snapmri/internal/result"
	"snapmri/recon"
)

// stages times one slice from file to HDF5 result, a stage at a time. The command overlaps them across slices.
func (b *bench) stages(s scene) error {
	if s.folded {
		return errors.New("a folded scene has no file; choose another")
	}
	ctx, path := b.flags.Context, b.path(s.file())
	if err := s.phantom(1).Write(ctx, path); err != nil {
		return err
	}
	file, err := reader.Open(ctx, path)
	if err != nil {
		return err
	}
	w := newStopwatch(b.dev)
	r := recon.New(w, b.model)
	defer r.Close()
	fmt.Printf("Stages of one slice, %v, on %s:\n", s, b.dev.Name())
	err = b.profile(w, func() error {
		w.phase("", "reading")
		full, err := file.Slice(ctx, 0)
		if err != nil {
			return err
		}
		w.phase("", "coil maps")
		problem, err := s.prepare(full)
		if err != nil {
			return err
		}
		w.phase("encoder convolutions", "upload, pointwise, noise floor")
		posterior, err := r.Encode(problem, recon.Options{})
		if err != nil {
			return err
		}
		defer posterior.Free()
		w.phase("head convolutions", "flow and statistics")
		image, err := posterior.Sample(recon.Options{})
		if err != nil {
			return err
		}
		w.phase("", "writing")
		return writeResult(b.path("result.h5"), image)
	})
	return errors.Join(err, file.Close(), os.Remove(path))
}

func writeResult(path string, r *recon.Result) error {
	w, err := result.Create(path, &result.Info{Height: r.Height, Width: r.Width, Images: make([]result.Image, 1)})
	if err != nil {
		return err
	}
	defer w.Close()
	return errors.Join(w.WriteImage(0, r.Image, r.Uncertainty), w.Finish())
}

// profile prints the stages of the fastest run of f.
func (b *bench) profile(w *stopwatch, f func() error) error {
	var best []*stage
	least := math.Inf(1)
	for range max(2, b.flags.Int("repeat")) { // the first run also allocates
		if err := f(); err != nil {
			return err
		}
		stages, total := w.lap(), 0.0
		for _, s := range stages {
			total += s.seconds
		}
		if total < least {
			best, least = stages, total
		}
	}
	for _, s := range best {
		fmt.Printf("  %-32s %8.2f ms %5.1f%%%s\n", s.name, 1e3*s.seconds, 100*s.seconds/least, b.describeRate(s))
	}
	return nil
}

// describeRate tells how near a stage comes to the machine's peak.
func (b *bench) describeRate(s *stage) string {
	if s.flops == 0 {
		return ""
	}
	gflops, peak, note := s.flops/s.seconds/1e9, b.flags.Float64("peak"), ""
	if s.name == solves {
		peak, note = b.flags.Float64("peak32"), ", counting every allowed step"
	}
	text := fmt.Sprintf(" %8.0f GFLOP/s", gflops)
	if peak > 0 {
		text += fmt.Sprintf(", %.0f%% of the peak of %.0f", 100*gflops/peak, peak)
	}
	return text + note
}
