//go:build cuda

package cuda

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"gorgonia.org/cu"
)

// profile adds up the time between events around each kernel. That includes a few microseconds of
// launch each time, and the events slow the program down.
type profile struct {
	events []cu.Event
	names  []string // of the work that each recorded event ends; empty where it starts some
	totals map[string]*total
}

type total struct {
	calls        int
	milliseconds float64
}

const profileEvents = 4096

// mark records, when profiling, the end of the named work or with no name the start of some.
func (d *gpu) mark(name string) {
	if p := d.profile; p != nil {
		d.call("profiling", func() error { return p.record(name, d.stream) })
	}
}

func (p *profile) record(name string, stream cu.Stream) error {
	if len(p.names) == profileEvents {
		if err := p.collect(); err != nil {
			return err
		}
	}
	if len(p.names) == len(p.events) {
		event, err := cu.MakeEvent(cu.DefaultEvent)
		if err != nil {
			return err
		}
		p.events = append(p.events, event)
	}
	p.names = append(p.names, name)
	return p.events[len(p.names)-1].Record(stream)
}

func (p *profile) collect() error {
	for i := 1; i < len(p.names); i += 2 {
		if err := p.events[i].Synchronize(); err != nil {
			return err
		}
		milliseconds, err := p.events[i-1].Elapsed(p.events[i])
		if err != nil {
			return err
		}
		t := cmp.Or(p.totals[p.names[i]], &total{})
		t.calls++
		t.milliseconds += milliseconds
		p.totals[p.names[i]] = t
	}
	p.names = p.names[:0]
	return nil
}

// print lists the kernels, the costliest first.
func (p *profile) print(w io.Writer) error {
	if err := p.collect(); err != nil {
		return err
	}
	text := fmt.Sprintf("%-24s %9s %10s %9s\n", "kernel", "calls", "total ms", "each µs")
	for _, name := range slices.SortedFunc(maps.Keys(p.totals), func(a, b string) int {
		return cmp.Compare(p.totals[b].milliseconds, p.totals[a].milliseconds)
	}) {
		t := p.totals[name]
		text += fmt.Sprintf("%-24s %9d %10.2f %9.1f\n", name, t.calls, t.milliseconds, 1e3*t.milliseconds/float64(t.calls))
	}
	_, err := io.WriteString(w, text)
	return err
}

func (p *profile) release() {
	if p != nil {
		for i := range p.events {
			_ = cu.DestroyEvent(&p.events[i])
		}
	}
}
