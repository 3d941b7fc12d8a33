package batch

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// The times between progress updates on a terminal and in a log.
const (
	terminalInterval = 200 * time.Millisecond
	logInterval      = 10 * time.Second
)

// report prints what happens in a batch. On a terminal, progress is one line that is redrawn
// below the messages; elsewhere it is plain lines.
type report struct {
	Options
	terminal bool

	mu       sync.Mutex
	progress progress
	shown    time.Time
	counts   map[Status]int
	// failures and flags are the lines that the summary repeats.
	failures, flags []string
	waited          bool
	jsonErr         error
}

func newReport(inputs []Input, o Options) *report {
	f, isFile := o.Messages.(*os.File)
	r := &report{Options: o, progress: newProgress(inputs), counts: map[Status]int{}, shown: time.Now(),
		terminal: !o.Quiet && isFile && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"}
	r.redraw()
	return r
}

func (r *report) count(t *Task, images, finished int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress.count(t, images, finished)
	switch since := time.Since(r.shown); {
	case r.terminal && (since >= terminalInterval || images > 0):
		r.redraw()
	case !r.terminal && !r.Quiet && since >= logInterval:
		r.say(r.progress.line(time.Now()))
	}
}

func (r *report) expectedImages() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.progress.expected()
}

func (r *report) waitingFor(files int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.waited && !r.Quiet {
		r.say(fmt.Sprintf("waiting for %s that another run is writing", plural(files, "file")))
		r.redraw()
	}
	r.waited = true
}

func (r *report) finish(t *Task, o Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress.finish(t)
	r.counts[o.Status]++
	if len(o.Flagged) > 0 {
		r.flags = append(r.flags, fmt.Sprintf("%s: the data do not fit the model in %s of %d (%s); check for motion or artefacts",
			o.Input, plural(len(o.Flagged), "image"), o.Images, ranges(o.Flagged)))
	}
	if o.Status == Failed {
		failure := o.Input + ": " + strings.TrimPrefix(o.Error, o.Input+": ")
		r.failures = append(r.failures, failure)
		r.say("snapmri: " + failure)
	} else if !r.Quiet {
		r.say(r.describe(o))
		for _, note := range o.Notes {
			r.say("  note: " + note)
		}
	}
	if r.JSON != nil && r.jsonErr == nil {
		r.erase()
		r.jsonErr = json.NewEncoder(r.JSON).Encode(o)
	}
	r.redraw()
}

func (r *report) describe(o Outcome) string {
	text := string(o.Status) + " " + o.Input
	if o.Message != "" {
		text += ": " + o.Message
	}
	if o.Status == Done && len(o.Outputs) > 0 {
		text += " -> " + strings.Join(o.Outputs, ", ")
	}
	if !r.terminal {
		text += " [" + r.progress.line(time.Now()) + "]"
	}
	return text
}

// close prints the summary and returns Run's results.
func (r *report) close(interruption error) (failed int, err error) {
	r.erase()
	p := &r.progress
	// A lone failure has had its one line.
	if !r.Quiet && (p.files > 1 || len(r.failures) == 0) {
		var parts []string
		for _, status := range []Status{Done, Skipped, Ignored, Failed} {
			if n := r.counts[status]; n > 0 || status == Done {
				parts = append(parts, fmt.Sprintf("%d %s", n, status))
			}
		}
		if left := p.files - p.filesDone; left > 0 {
			parts = append(parts, fmt.Sprintf("%d left for a rerun", left))
		}
		r.say(fmt.Sprintf("%s: %s; %s in %v", plural(p.files, "file"), strings.Join(parts, ", "),
			plural(p.imagesDone, "slice"), time.Since(p.start).Round(100*time.Millisecond)))
		r.list("failed", r.failures)
	}
	r.list("flagged", r.flags)
	switch {
	case p.filesDone < p.files:
		err = interruption
	case r.jsonErr != nil:
		err = fmt.Errorf("cannot write the --json lines: %w", r.jsonErr)
	}
	return len(r.failures), err
}

func (r *report) list(label string, lines []string) {
	slices.Sort(lines)
	for _, line := range lines {
		r.say(label + " " + line)
	}
}

func (r *report) say(line string) {
	r.erase()
	_, _ = fmt.Fprintln(r.Messages, Printable(line))
	r.shown = time.Now()
}

func (r *report) erase() {
	if r.terminal {
		_, _ = fmt.Fprint(r.Messages, "\r\x1b[K")
	}
}

func (r *report) redraw() {
	if r.terminal {
		r.shown = time.Now()
		_, _ = fmt.Fprintf(r.Messages, "\r%s\x1b[K", r.progress.line(r.shown))
	}
}
