package batch

import (
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// Slots bounds how many images are in progress in a batch, and so its memory.
type Slots struct {
	free *semaphore.Weighted
	// turn lets one file at a time take slots, so that files finish in turn and a kill loses few.
	turn *semaphore.Weighted
}

// NewSlots returns n slots.
func NewSlots(n int) *Slots {
	return &Slots{free: semaphore.NewWeighted(int64(n)), turn: semaphore.NewWeighted(1)}
}

// EachImage calls work for each of a file's n images, in a goroutine and a slot of its own, so that
// reading, computing and writing overlap. The next file's images follow without a pause.
// The first error ends the file.
func (s *Slots) EachImage(ctx context.Context, task *Task, n int, work func(ctx context.Context, image int) error) error {
	task.SetImages(n)
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for i := 0; i < n && s.free.Acquire(groupCtx, 1) == nil; i++ {
		group.Go(func() (err error) {
			defer s.free.Release(1)
			defer Recover(&err)
			if err = work(groupCtx, i); err == nil {
				task.ImageDone()
			}
			return err
		})
	}
	s.turn.Release(1)
	task.DoneReading()
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
