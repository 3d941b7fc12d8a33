package batch

import (
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// EachImage calls work for each of a file's n images, in a goroutine of its own, so that reading,
// computing and writing overlap. Each call holds one of slots, which all files share: that bounds
// the memory. The next file may start once the last image has. The first error ends the file.
func EachImage(ctx context.Context, task *Task, slots *semaphore.Weighted, n int,
	work func(ctx context.Context, image int) error) error {
	task.SetImages(n)
	group, groupCtx := errgroup.WithContext(ctx)
	for i := 0; i < n && slots.Acquire(groupCtx, 1) == nil; i++ {
		group.Go(func() (err error) {
			defer slots.Release(1)
			defer Recover(&err)
			if err = work(groupCtx, i); err == nil {
				task.ImageDone()
			}
			return err
		})
	}
	task.DoneReading()
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
