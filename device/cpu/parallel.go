package cpu

import "sync/atomic"

// A task is a set of independent pieces of work. Each worker, numbered from 0, runs one piece at a time.
type task interface{ run(worker, piece int) }

type taskFunc func(worker, piece int)

func (f taskFunc) run(worker, piece int) { f(worker, piece) }

// parallel calls work for each i below count, with a worker below d.threads, and waits for all of them.
func (d *Device) parallel(count int, work func(worker, i int)) { d.crew.do(count, taskFunc(work)) }

// spins is how often an idle thread polls before it sleeps: roughly 0.1 ms, which is
// about the cost of waking it and more than the gap between two operations.
const spins = 100_000

// crew shares tasks between the caller, who is worker 0, and helper goroutines.
// The caller never waits for a helper that has not yet taken a piece.
type crew struct {
	helpers    int
	task       task
	count      int
	unclaimed  atomic.Int64
	unfinished atomic.Int64
	wake, done chan struct{}
}

func newCrew(threads int) *crew {
	c := &crew{helpers: threads - 1, wake: make(chan struct{}, threads-1), done: make(chan struct{}, 1)}
	for worker := 1; worker < threads; worker++ {
		go c.help(worker)
	}
	return c
}

func (c *crew) dismiss() {
	if c.helpers > 0 {
		c.helpers = 0
		close(c.wake)
	}
}

func (c *crew) do(count int, t task) {
	if c.helpers == 0 || count <= 1 {
		for piece := range count {
			t.run(0, piece)
		}
		return
	}
	c.task, c.count = t, count
	c.unfinished.Store(int64(count))
	c.unclaimed.Store(int64(count))
	for range min(c.helpers-len(c.wake), count-1) {
		c.wake <- struct{}{}
	}
	c.work(0)
	for i := 0; i < spins && len(c.done) == 0; i++ {
	}
	<-c.done
}

func (c *crew) help(worker int) {
	for range c.wake {
		for idle := 0; idle < spins; idle++ {
			if c.unclaimed.Load() > 0 {
				c.work(worker)
				idle = 0
			}
		}
	}
}

// work runs pieces until none is left. The task cannot change while a claimed piece is unfinished.
func (c *crew) work(worker int) {
	for left := c.unclaimed.Load(); left > 0; left = c.unclaimed.Load() {
		if c.unclaimed.CompareAndSwap(left, left-1) {
			c.task.run(worker, c.count-int(left))
			if c.unfinished.Add(-1) == 0 {
				c.done <- struct{}{}
			}
		}
	}
}
