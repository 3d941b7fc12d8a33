package train

import (
	"context"
	"fmt"
	"math/rand/v2"

	"snapmri/device"
	"snapmri/internal/sim"
	"snapmri/ismrmrd"
	"snapmri/recon"
	"snapmri/sense"
)

// example is a fully sampled slice and what the front end makes of its undersampled twin.
type example struct {
	full    *ismrmrd.Slice
	problem *recon.Problem
}

// newExample undersamples an item. Maps and noise level come from the undersampled data, as they do for users,
// so the network learns their errors.
func newExample(ctx context.Context, random *rand.Rand, item Item, cols int, pattern func(cols int) ([]bool, error)) (example, error) {
	full, err := item.Slice(ctx, random, cols)
	if err != nil {
		return example{}, err
	}
	for try := 0; ; try++ {
		e := example{full: full}
		mask, err := pattern(full.Cols)
		if err == nil {
			e.problem, err = recon.Prepare(full.Undersample(mask), 0)
		}
		if err == nil {
			return e, nil
		}
		if try == 20 {
			return e, fmt.Errorf("cannot undersample a scan of %d lines: %w", full.Cols, err)
		}
	}
}

// strips is a batch on the host. Each row is a problem of its own, so a strip of rows has the exact operator.
type strips struct {
	scans []sense.Scan
	truth []complex64
}

// round cuts whole images of one width into a few batches, so that no batch holds two strips of one image
// if it can be helped.
func round(ctx context.Context, random *rand.Rand, items []Item, c Config) ([]strips, error) {
	item := items[random.IntN(len(items))]
	cols := item.Cols
	if cols == 0 {
		cols = sim.Widths[random.IntN(len(sim.Widths))]
	}
	batches, rows := make([]strips, max(1, 192/c.Rows)), c.Rows
	for dealt := 0; dealt < len(batches)*c.Batch; item = items[random.IntN(len(items))] {
		if item.Cols != 0 && item.Cols != cols {
			continue
		}
		e, err := newExample(ctx, random, item, cols, func(cols int) ([]bool, error) { return sim.Mask(random, cols) })
		if err != nil {
			return nil, err
		}
		scan, truth := e.problem.Scan, e.problem.Truth(e.full)
		if dealt == 0 {
			rows = min(rows, scan.Rows)
		}
		top := random.IntN(scan.Rows%rows + 1)
		for ; top+rows <= scan.Rows && dealt < len(batches)*c.Batch; top, dealt = top+rows, dealt+1 {
			b := &batches[dealt%len(batches)]
			b.scans = append(b.scans, scan.Strip(top, top+rows))
			b.truth = append(b.truth, truth[top*cols*device.Sets:][:rows*cols*device.Sets]...)
		}
	}
	return batches, nil
}

// feed simulates rounds on several cores, and hands over their batches in an order that the seed alone fixes.
type feed struct {
	rounds chan chan roundResult
	ready  []strips
}

type roundResult struct {
	batches []strips
	err     error
}

// newFeed starts the simulation, which runs until ctx ends. stream tells apart the pieces of a resumed run.
func newFeed(ctx context.Context, items []Item, c Config, stream uint64) *feed {
	f := &feed{rounds: make(chan chan roundResult, 2*c.Workers)}
	busy := make(chan struct{}, c.Workers)
	go func() {
		for i := stream << 32; ; i++ {
			result := make(chan roundResult, 1)
			select {
			case f.rounds <- result:
			case <-ctx.Done():
				return
			}
			busy <- struct{}{}
			go func() {
				batches, err := round(ctx, rand.New(rand.NewPCG(c.Seed, i)), items, c)
				result <- roundResult{batches, err}
				<-busy
			}()
		}
	}()
	return f
}

func (f *feed) next(ctx context.Context) (strips, error) {
	if len(f.ready) == 0 {
		select {
		case pending := <-f.rounds:
			result := <-pending
			if result.err != nil {
				return strips{}, result.err
			}
			f.ready = result.batches
		case <-ctx.Done():
			return strips{}, ctx.Err()
		}
	}
	next := f.ready[0]
	f.ready = f.ready[1:]
	return next, nil
}
