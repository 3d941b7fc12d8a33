package main

import (
	"math"
	"slices"
	"time"

	"snapmri/device"
)

const solves = "solves"

// stage is the time and arithmetic spent on one kind of work.
type stage struct {
	name           string
	seconds, flops float64
}

// stopwatch is a device that charges its time to stages. It waits for the device whenever the stage
// changes, which makes a GPU slower than it is.
type stopwatch struct {
	device.Device
	convolutions, rest string // the present phase's names for these
	stages             []*stage
	current            *stage
	since              time.Time
}

func newStopwatch(d device.Device) *stopwatch { return &stopwatch{Device: d, current: new(stage)} }

// phase names the stages that convolutions and all other work but solves belong to from now on.
func (w *stopwatch) phase(convolutions, rest string) {
	w.convolutions, w.rest = convolutions, rest
	w.enter(rest)
}

func (w *stopwatch) enter(name string) *stage {
	if name != w.current.name {
		_ = w.Err() // a failure lasts, and is reported at the end
		w.current.seconds += time.Since(w.since).Seconds()
		i := slices.IndexFunc(w.stages, func(s *stage) bool { return s.name == name })
		if i < 0 {
			i, w.stages = len(w.stages), append(w.stages, &stage{name: name})
		}
		w.current, w.since = w.stages[i], time.Now()
	}
	return w.current
}

// lap returns the stages since the last lap, in the order in which they began.
func (w *stopwatch) lap() []*stage {
	w.phase("", "")
	stages := slices.DeleteFunc(w.stages, func(s *stage) bool { return s.name == "" })
	w.stages = nil
	return stages
}

// convolve counts a convolution between x and y. Down and Up use each tap once per pixel of the smaller.
func (w *stopwatch) convolve(kind device.Kind, x, y device.Tensor) {
	w.enter(w.convolutions).flops += float64(2 * x.N * min(x.H*x.W, y.H*y.W) * kind.Taps() * x.C * y.C)
}

func (w *stopwatch) Conv(dst, x device.Tensor, c device.Conv) {
	w.convolve(c.Filter.Kind, x, dst)
	w.Device.Conv(dst, x, c)
}

func (w *stopwatch) ConvGradient(dst, x, dy device.Tensor, kind device.Kind, relu bool) {
	w.convolve(kind, x, dy)
	w.Device.ConvGradient(dst, x, dy, kind, relu)
}

// Other work begins with one of the next three.

func (w *stopwatch) Map(dst device.Tensor, f device.Func, a, b device.Tensor) {
	w.enter(w.rest)
	w.Device.Map(dst, f, a, b)
}

func (w *stopwatch) Join(dst device.Tensor, parts []device.Tensor) {
	w.enter(w.rest)
	w.Device.Join(dst, parts)
}

func (w *stopwatch) Sum(dst, src device.Tensor) {
	w.enter(w.rest)
	w.Device.Sum(dst, src)
}

func (w *stopwatch) Encode(scans []device.Acquisition) device.Encoding {
	return watchedEncoding{w.Device.Encode(scans), w, scans[0].Coils}
}

type watchedEncoding struct {
	device.Encoding
	watch *stopwatch
	coils int
}

// Solve counts the arithmetic of every allowed step with one set of maps: for each coil, two transforms
// of 5 W log₂ W and two products. Rows that converge early do less.
func (e watchedEncoding) Solve(dst device.Tensor, s device.System) bool {
	e.watch.enter(solves).flops += float64(s.Steps*dst.N*dst.H*dst.W*e.coils) * (10*math.Log2(float64(dst.W)) + 14)
	defer e.watch.enter(e.watch.rest)
	return e.Encoding.Solve(dst, s)
}
