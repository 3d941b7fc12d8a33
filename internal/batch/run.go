package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"snapmri/internal/atomicfile"
)

// Job processes one input. It is called for several at once. An error fails that input alone,
// except atomicfile.ErrBusy, after which the input is tried again when the others are done.
type Job func(ctx context.Context, task *Task) (Outcome, error)

// Status is how an input ended.
type Status string

// The statuses. Only Failed makes the run fail.
const (
	Done    Status = "done"
	Skipped Status = "skipped" // Its outputs were already there.
	Ignored Status = "ignored" // It holds nothing for this job, as its Message says.
	Failed  Status = "failed"
)

// Outcome is what became of one input, and its line of JSON. Run fills in Input, Error and Seconds.
type Outcome struct {
	Input   string   `json:"input"`
	Status  Status   `json:"status"`
	Outputs []string `json:"outputs,omitempty"`
	Images  int      `json:"images,omitempty"`
	// Flagged lists the images, from 0, whose data do not fit the model.
	Flagged []int    `json:"flagged,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Message string   `json:"message,omitempty"`
	Error   string   `json:"error,omitempty"`
	Seconds float64  `json:"seconds"`
}

// Options says how to run a batch and where to report.
type Options struct {
	// Reading is how many files are read at once, and Open how many may be unfinished: a file stops
	// counting as read once its job calls DoneReading. Open is raised to Reading, and Reading to 1.
	Reading, Open int
	// Messages takes progress, failures and the summary. With Quiet, it takes only failures and flags.
	Messages io.Writer
	Quiet    bool
	// JSON takes one Outcome per line, or is nil.
	JSON io.Writer
}

// Task is one input in progress.
type Task struct {
	Input
	report      *report
	doneReading func()
	// images and finished count this input's images. The report's lock guards them.
	images, finished int
}

// DoneReading lets the next file start while this one is computed and written.
func (t *Task) DoneReading() { t.doneReading() }

// SetImages tells the progress display how many images the input has.
func (t *Task) SetImages(n int) { t.report.count(t, n, 0) }

// ImageDone counts one of them.
func (t *Task) ImageDone() { t.report.count(t, 0, 1) }

// ExpectedImages estimates how many images the whole batch has, from the files opened so far.
func (t *Task) ExpectedImages() int { return t.report.expectedImages() }

// busyPause is the time between attempts at inputs that another run holds.
const busyPause = 200 * time.Millisecond

// Run calls job for each input and prints a summary. It returns the number that failed, and
// ctx's error if it was cut short.
func Run(ctx context.Context, inputs []Input, job Job, o Options) (failed int, err error) {
	r := newReport(inputs, o)
	for waiting := pass(ctx, inputs, job, o, r); len(waiting) > 0 && ctx.Err() == nil; {
		r.waitingFor(len(waiting))
		time.Sleep(busyPause)
		waiting = pass(ctx, waiting, job, o, r)
	}
	return r.close(ctx.Err())
}

// pass tries each input once and returns those that were busy.
func pass(ctx context.Context, inputs []Input, job Job, o Options, r *report) (busy []Input) {
	reading := make(chan struct{}, max(o.Reading, 1))
	open := make(chan struct{}, max(o.Open, cap(reading)))
	var wg sync.WaitGroup
	var mu sync.Mutex
	for _, in := range inputs {
		open <- struct{}{}
		reading <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		task := &Task{Input: in, report: r, doneReading: sync.OnceFunc(func() { <-reading })}
		wg.Go(func() {
			defer func() { <-open }()
			defer task.DoneReading()
			start := time.Now()
			outcome, err := attempt(ctx, task, job)
			switch {
			case errors.Is(err, atomicfile.ErrBusy):
				mu.Lock()
				defer mu.Unlock()
				busy = append(busy, in)
				return
			case err != nil && ctx.Err() != nil:
				return // It was interrupted, which is no fault of the file's.
			case err != nil:
				outcome.Status, outcome.Error = Failed, err.Error()
			}
			outcome.Input, outcome.Seconds = in.Path, time.Since(start).Round(time.Millisecond).Seconds()
			r.finish(task, outcome)
		})
	}
	wg.Wait()
	return busy
}

func attempt(ctx context.Context, task *Task, job Job) (outcome Outcome, err error) {
	if task.Err != nil {
		return outcome, task.Err
	}
	defer Recover(&err)
	return job(ctx, task)
}

// Recover, when deferred, turns a panic into *err, so that a bug which one file meets costs only that file.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v; please report it", cause)
	}
}
