package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"snapmri/device"
	"snapmri/internal/batch"
	"snapmri/internal/metrics"
	"snapmri/internal/pipeline"
	"snapmri/recon"
)

// volume is one scan being scored.
type volume struct {
	*Job
	task *batch.Task
	scan *Scan
	// masks has one entry for each trial. It is nil where the trial does not suit the scan, and refused says why.
	masks   [][]bool
	refused []string
	peak    float64
	// example shows the middle image.
	example example

	mu sync.Mutex
	// totals has one entry for each trial. Images join it in their order, whichever finishes first,
	// so that its rounding does not depend on the threads. early holds those that must wait.
	totals  []marks
	early   map[int][]marks
	joined  int
	flagged []int
}

// marks is how some images fared under one trial.
type marks struct {
	// scores has one entry for each method.
	scores  []metrics.Scores
	flagged bool
}

// score scores every image under every trial that suits the scan. Each is read once.
func (v *volume) score(ctx context.Context) (err error) {
	for _, t := range v.trials() {
		mask, err := v.scan.Mask(pipeline.Undersampling{Accel: t.accel, Kind: t.mask, CentreLines: v.CentreLines})
		if err != nil {
			v.refused = append(v.refused, fmt.Sprintf("at %v: %v", t, err))
		}
		var total marks
		for range v.methods() {
			total.scores = append(total.scores, metrics.Scores{})
		}
		v.masks, v.totals = append(v.masks, mask), append(v.totals, total)
	}
	if len(v.refused) == len(v.masks) {
		return errors.New(v.refused[0])
	}
	if v.peak, err = v.scan.peak(ctx); err != nil {
		return err
	}
	if v.peak == 0 {
		return errors.New("its image is all zeros, so there is nothing to score; leave it out")
	}
	v.early = map[int][]marks{}
	return v.Engine.EachImage(ctx, v.task, len(v.scan.Images), v.scoreImage)
}

// noiseUse keeps the added noise apart from the draws, whose use of the seed is 0.
const noiseUse = 1

func (v *volume) scoreImage(ctx context.Context, i int) error {
	full, pixels, err := v.scan.Read(ctx, i)
	if err != nil {
		return err
	}
	defer spare.Put(full)
	peak := v.peak
	if len(v.SNRs) > 0 {
		if full, err = resynthesise(full); err != nil {
			return fmt.Errorf("image %d: %w", i, err)
		}
		pixels = full.RootSumOfSquares()
		peak = float64(slices.Max(metrics.Square(pixels, full.Width)))
	}
	reference := metrics.NewReference(metrics.Square(pixels, full.Width), full.Width, peak)
	all := make([]marks, len(v.masks))
	for k, t := range v.trials() {
		if v.masks[k] == nil {
			continue
		}
		data := undersample(full, v.masks[k])
		if t.noisy {
			addNoise(data, t.snr, device.Key(v.Seed, noiseUse, 0), i)
		}
		start := time.Now()
		problem, err := recon.Prepare(data, v.Sigma)
		spare.Put(data)
		var a *attempt
		if err == nil {
			a, err = v.reconstruct(ctx, problem, time.Since(start), i, reference)
		}
		if err != nil {
			return fmt.Errorf("image %d at %v: %w", i, t, err)
		}
		all[k] = marks{scores: a.scores(reference), flagged: a.result.Flagged}
		if i == len(v.scan.Images)/2 {
			v.example.add(t, v.scan.Images[i], pixels, a.result)
		}
	}
	v.join(i, all)
	return nil
}

func (v *volume) join(i int, all []marks) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for v.early[i] = all; v.early[v.joined] != nil; v.joined++ {
		next := v.early[v.joined]
		for k, m := range next {
			for method, s := range m.scores {
				v.totals[k].scores[method].Add(s)
			}
		}
		if slices.ContainsFunc(next, func(m marks) bool { return m.flagged }) {
			v.flagged = append(v.flagged, v.joined)
		}
		delete(v.early, v.joined)
	}
}
