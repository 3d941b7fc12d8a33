package batch

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// EachImage reads a file's n images in order and runs work on each in a goroutine of its own, so
// that reading overlaps with computing. An image holds one of slots, which all files share, from
// before it is read until its work is done: that bounds the memory. The first error ends it.
func EachImage[T any](ctx context.Context, task *Task, slots *semaphore.Weighted, n int,
	read func(image int) (T, error), work func(ctx context.Context, image int, data T) error) error {
	task.SetImages(n)
	group, groupCtx := errgroup.WithContext(ctx)
	for i := 0; i < n && slots.Acquire(groupCtx, 1) == nil; i++ {
		data, err := read(i)
		if err != nil {
			slots.Release(1)
			_ = group.Wait()
			return err
		}
		group.Go(func() (err error) {
			defer slots.Release(1)
			defer Recover(&err)
			if err := work(groupCtx, i, data); err != nil {
				return fmt.Errorf("image %d: %w", i, err)
			}
			task.ImageDone()
			return nil
		})
	}
	task.DoneReading()
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
