package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"snapmri/device"
	"snapmri/internal/batch"
	"snapmri/internal/metrics"
	"snapmri/internal/pipeline"
)

// volume is one scan being scored.
type volume struct {
	*Job
	task *batch.Task
	scan *Scan
	// masks has one entry for each trial.
	masks [][]bool
	peak  float64
	// example shows the middle image.
	example example

	mu sync.Mutex
	// totals has one entry for each cell. Images join it in their order, whichever finishes first,
	// so that its rounding does not depend on the threads. early holds those that must wait.
	totals  []metrics.Scores
	early   map[int][]metrics.Scores
	joined  int
	flagged []int
}

// score scores every image under every trial. Each is read once.
func (v *volume) score(ctx context.Context) (err error) {
	for _, t := range v.trials() {
		mask, err := v.scan.Mask(pipeline.Undersampling{Accel: t.accel, Kind: t.mask, CentreLines: v.CentreLines})
		if err != nil {
			return err
		}
		v.masks = append(v.masks, mask)
	}
	if v.peak, err = v.scan.peak(ctx); err != nil {
		return err
	}
	if v.peak == 0 {
		return errors.New("its image is all zeros, so there is nothing to score; leave it out")
	}
	v.early = map[int][]metrics.Scores{}
	for range v.cells() {
		v.totals = append(v.totals, metrics.Scores{})
	}
	return v.Engine.EachImage(ctx, v.task, len(v.scan.Images), v.scoreImage)
}

// noiseUse keeps the added noise apart from the draws, whose use of the seed is 0.
const noiseUse = 1

func (v *volume) scoreImage(ctx context.Context, i int) error {
	full, pixels, err := v.scan.Read(ctx, i)
	if err != nil {
		return err
	}
	peak := v.peak
	if len(v.SNRs) > 0 {
		if full, err = resynthesise(full); err != nil {
			return fmt.Errorf("image %d: %w", i, err)
		}
		pixels = full.RootSumOfSquares()
		peak = float64(slices.Max(metrics.Square(pixels, full.Width)))
	}
	reference := metrics.NewReference(metrics.Square(pixels, full.Width), full.Width, peak)
	var scores []metrics.Scores
	flagged := false
	for k, t := range v.trials() {
		data := full.Undersample(v.masks[k])
		if t.noisy {
			addNoise(data, t.snr, device.Key(v.Seed, noiseUse, 0), i)
		}
		a, err := v.reconstruct(ctx, v.task, data, i, reference)
		if err != nil {
			return fmt.Errorf("image %d at %v: %w", i, t, err)
		}
		scores, flagged = append(scores, a.scores(reference)...), flagged || a.result.Flagged
		if i == len(v.scan.Images)/2 {
			v.example.add(t, v.scan.Images[i], pixels, a.result)
		}
	}
	v.join(i, scores, flagged)
	return nil
}

func (v *volume) join(i int, scores []metrics.Scores, flagged bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if flagged {
		at, _ := slices.BinarySearch(v.flagged, i)
		v.flagged = slices.Insert(v.flagged, at, i)
	}
	for v.early[i] = scores; v.early[v.joined] != nil; v.joined++ {
		for k, s := range v.early[v.joined] {
			v.totals[k].Add(s)
		}
		delete(v.early, v.joined)
	}
}
