package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"snapmri/cg"
	"snapmri/device"
	"snapmri/internal/devicetest"
	"snapmri/internal/simd"
)

func TestEncodingConformance(t *testing.T) {
	for _, level := range simd.Levels() {
		t.Run(level.String(), func(t *testing.T) {
			d := NewWith(3, level)
			defer d.Close()
			devicetest.RunEncoding(t, d, devicetest.Float32)
		})
	}
}

// randomSystem has a B that fills both sets, whether or not a row wraps.
func randomSystem(d *Device, a device.Acquisition, n, steps int) (dst device.Tensor, s device.System) {
	shape := device.Shape{N: n, H: a.Rows, W: a.Cols, C: device.Channels}
	s = device.System{
		Start: d.Alloc(shape), B: d.Alloc(shape), Steps: steps,
		Lambda: device.From(d, device.Shape{N: 1, H: 1, W: 1, C: 1}, []float32{0.05}),
	}
	d.Random(s.Start, 1, 0)
	d.Random(s.B, 2, 0)
	return d.Alloc(shape), s
}

func partlyWrapped(cols int) []device.Acquisition {
	a := devicetest.Acquisition(rand.New(rand.NewPCG(1, 1)), 29, cols, 3, cols/3)
	a.Wrapped[9] = true
	return []device.Acquisition{a}
}

func TestSolveMatchesPlainForm(t *testing.T) {
	d := New(2)
	defer d.Close()
	scans := partlyWrapped(40)
	e := d.Encode(scans)
	dst, s := randomSystem(d, scans[0], 2, 5)
	cg.Solve(d, dst, e.Normal, s)
	want := device.Read(d, dst)
	clear(values(dst))
	e.Solve(dst, s)
	for i, v := range values(dst) {
		if !(math.Abs(float64(v-want[i])) <= 1e-4*max(10, math.Abs(float64(want[i])))) {
			t.Fatalf("element %d is %g, want %g", i, v, want[i])
		}
	}
}

func TestSolveIgnoresThreadsAndOtherImages(t *testing.T) {
	for _, cols := range []int{92, 193} {
		solve := func(threads, n int) []float32 {
			d := New(threads)
			defer d.Close()
			scans := partlyWrapped(cols)
			dst, s := randomSystem(d, scans[0], n, 6)
			d.Encode(scans).Solve(dst, s)
			return values(dst)[:dst.Len()/n]
		}
		if !slices.Equal(solve(1, 1), solve(4, 3)) {
			t.Errorf("results differ with %d columns", cols)
		}
	}
}

// BenchmarkEncoding times each method on one thread, for 320 rows and 10 coils. Solve takes ten steps
// from a start, which is eleven applications of Normal.
func BenchmarkEncoding(b *testing.B) {
	type setting struct {
		cols, acceleration int
		level              simd.Level
		wrapped            bool
	}
	best := simd.Best()
	settings := []setting{{368, 4, best, true}, {368, 4, simd.AVX2, false}, {368, 4, simd.Go, false}}
	for _, cols := range []int{192, 213, 256, 320, 322, 368, 372, 386, 396, 640, 768} {
		settings = append(settings, setting{cols, 4, best, false}, setting{cols, 8, best, false})
	}
	for _, c := range settings {
		b.Run(fmt.Sprintf("%d,x%d,%v,wrapped=%t", c.cols, c.acceleration, c.level, c.wrapped), func(b *testing.B) {
			d := NewWith(1, c.level)
			defer d.Close()
			a := devicetest.Acquisition(rand.New(rand.NewPCG(1, 1)), 320, c.cols, 10, c.cols/c.acceleration)
			a.Wrapped = slices.Repeat([]bool{c.wrapped}, a.Rows)
			scans := []device.Acquisition{a}
			e, samples := d.Encode(scans), d.Alloc(device.SampleShape(1, scans))
			dst, s := randomSystem(d, a, 1, 10)
			e.Normal(s.B, s.Start)
			d.Random(s.Start, 3, 0)
			run := func(name string, f func()) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						f()
					}
				})
			}
			run("Encode", func() { d.Encode(scans).Free() })
			run("Forward", func() { e.Forward(samples, s.Start) })
			run("Adjoint", func() { e.Adjoint(dst, samples) })
			run("Normal", func() { e.Normal(dst, s.Start) })
			run("Solve", func() { e.Solve(dst, s) })
		})
	}
}
