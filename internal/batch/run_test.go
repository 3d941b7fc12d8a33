package batch

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"snapmri/internal/atomicfile"
)

func named(names ...string) (inputs []Input) {
	for _, name := range names {
		inputs = append(inputs, Input{Path: name, Name: name, Size: 100})
	}
	return inputs
}

func TestRunFinishesDespiteFailuresAndReportsThem(t *testing.T) {
	var messages, lines strings.Builder
	var tries atomic.Int32
	job := func(_ context.Context, task *Task) (Outcome, error) {
		switch task.Name {
		case "bad\x1b[2J\n":
			return Outcome{}, errors.New("broken")
		case "bug":
			panic("oops")
		case "busy":
			if tries.Add(1) == 1 {
				return Outcome{}, atomicfile.ErrBusy
			}
			return Outcome{Status: Skipped}, nil
		}
		return Outcome{Status: Done, Images: 9, Flagged: []int{0, 1, 2, 7}}, nil
	}
	failed, err := Run(t.Context(), named("bad\x1b[2J\n", "bug", "busy", "moved"), job,
		Options{Reading: 2, Messages: &messages, JSON: &lines})
	if failed != 2 || err != nil {
		t.Errorf("%d failed, with %v", failed, err)
	}
	for _, want := range []string{"4 files: 1 done, 1 skipped, 2 failed", `failed bad\x1b[2J\n: broken`,
		"failed bug: internal error: oops", "flagged moved:", "4 images of 9 (0-2, 7)", "waiting for 1 file"} {
		if !strings.Contains(messages.String(), want) {
			t.Errorf("no %q in\n%s", want, &messages)
		}
	}
	if strings.ContainsAny(messages.String(), "\x1b\r") {
		t.Errorf("control characters in %q", &messages)
	}
	got := map[string]Status{}
	for line := range strings.Lines(lines.String()) {
		var o Outcome
		must(t, json.Unmarshal([]byte(line), &o))
		got[o.Input] = o.Status
	}
	if want := map[string]Status{"bad\x1b[2J\n": Failed, "bug": Failed, "busy": Skipped, "moved": Done}; !maps.Equal(got, want) {
		t.Errorf("JSON says %v, want %v", got, want)
	}
}

func TestTheNextFileIsReadWhileOneComputes(t *testing.T) {
	started := make(chan struct{})
	job := func(_ context.Context, task *Task) (Outcome, error) {
		if task.Name == "second" {
			close(started)
		}
		task.DoneReading()
		select {
		case <-started:
			return Outcome{Status: Done}, nil
		case <-time.After(time.Minute):
			return Outcome{}, errors.New("the second file never started")
		}
	}
	var messages strings.Builder
	failed, _ := Run(t.Context(), named("first", "second"), job, Options{Reading: 1, Open: 2, Messages: &messages, Quiet: true})
	if failed > 0 || messages.Len() > 0 {
		t.Error(&messages)
	}
}

func TestInterruptionIsNotAFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := func(ctx context.Context, task *Task) (Outcome, error) {
		if task.Name == "b" {
			cancel()
		}
		return Outcome{Status: Done}, ctx.Err()
	}
	var messages strings.Builder
	failed, err := Run(ctx, named("a", "b", "c"), job, Options{Messages: &messages})
	if failed != 0 || !errors.Is(err, context.Canceled) || !strings.Contains(messages.String(), "1 done, 2 left for a rerun") {
		t.Errorf("%d failed, with %v:\n%s", failed, err, &messages)
	}
}

func TestTimeLeftIgnoresSkippedFiles(t *testing.T) {
	inputs := named("skipped", "half done", "to do")
	p := newProgress(inputs)
	p.finish(&Task{Input: inputs[0]})
	p.count(&Task{Input: inputs[1]}, 10, 5)
	if got, want := p.line(p.start.Add(time.Minute)), "files 1/3, slices 5/~20, 3m0s left"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestImagesOverlapWithinTheirSlots(t *testing.T) {
	const n = 3
	slots := NewSlots(n)
	var running, started atomic.Int32
	full := make(chan struct{})
	job := func(ctx context.Context, task *Task) (Outcome, error) {
		return Outcome{Status: Done}, slots.EachImage(ctx, task, 2, func(context.Context, int) error {
			defer running.Add(-1)
			if running.Add(1) > n {
				return errors.New("too many images at once")
			}
			if started.Add(1) == n {
				close(full)
			}
			select {
			case <-full: // This takes images of two files.
				return nil
			case <-time.After(time.Minute):
				return errors.New("the slots never filled")
			}
		})
	}
	var messages strings.Builder
	failed, _ := Run(t.Context(), named("a", "b", "c", "d"), job, Options{Reading: 1, Open: 4, Messages: &messages})
	if failed > 0 || !strings.Contains(messages.String(), "4 done; 8 slices") {
		t.Error(&messages)
	}
}
