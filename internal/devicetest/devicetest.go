// Package devicetest checks a device.Device against float64 references that share no code with any device.
package devicetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"snapmri/device"
)

// Tolerances for the convolutions, as a share of the sum of the magnitudes of an element's terms.
const (
	Float32  = 1e-5
	BFloat16 = 8e-3 // both factors of a term may be off by 2⁻⁸
)

// Run checks every operation except Encode, one subtest each. The convolutions may err by tolerance,
// and the rest by Float32. Every result starts as NaN and has guard values on both sides.
func Run(t *testing.T, d device.Device, tolerance float64) {
	for _, test := range []struct {
		name      string
		run       func(*suite)
		tolerance float64
	}{
		{"Memory", (*suite).memory, 0},
		{"Map", (*suite).maps, Float32},
		{"Range", (*suite).ranges, Float32},
		{"Sum", (*suite).sums, Float32},
		{"Join", (*suite).joins, 0},
		{"Pick", (*suite).picks, 0},
		{"Blur", (*suite).blurs, Float32},
		{"MatMul", (*suite).products, Float32},
		{"Random", (*suite).normals, 2e-4},
		{"Conv", (*suite).convs, tolerance},
		{"Epilogue", (*suite).epilogues, tolerance},
		{"ConvGradient", (*suite).gradients, tolerance},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(&suite{t: t, d: d, tolerance: test.tolerance, rng: rand.New(rand.NewPCG(1, 2))})
		})
	}
}

type suite struct {
	t         *testing.T
	d         device.Device
	tolerance float64
	rng       *rand.Rand
	held      []device.Tensor // freed by the next check
}

func shape(n, h, w, c int) device.Shape { return device.Shape{N: n, H: h, W: w, C: c} }

// each visits the elements of a shape in order.
func each(s device.Shape, f func(n, y, x, c int)) {
	for i := range s.Len() {
		f(i/(s.H*s.W*s.C), i/(s.W*s.C)%s.H, i/s.C%s.W, i%s.C)
	}
}

// index locates an element of a shape that broadcasts.
func index(s device.Shape, n, y, x, c int) int {
	return ((n%s.N*s.H+y%s.H)*s.W+x%s.W)*s.C + c%s.C
}

// array is a tensor with a copy of its first values on the host.
type array struct {
	device.Tensor
	host    []float32
	guarded device.Tensor
}

func (a array) at(n, y, x, c int) float64 { return float64(a.host[index(a.Shape, n, y, x, c)]) }

// Each array lies between guards of this many values, which keeps it aligned as Alloc would.
// They are large, so that a kernel which reads one gives itself away.
const (
	guards     = 64
	guardValue = 1e30
)

// fill returns an array whose values come from next.
func (s *suite) fill(size device.Shape, next func() float64) array {
	host := make([]float32, size.Len()+2*guards)
	for i := range host {
		host[i] = guardValue
		if guards <= i && i < guards+size.Len() {
			host[i] = float32(next())
		}
	}
	guarded := device.From(s.d, shape(1, 1, 1, len(host)), host)
	s.held = append(s.held, guarded)
	return array{guarded.View(guards, size), host[guards : guards+size.Len()], guarded}
}

func (s *suite) normal(size device.Shape) array   { return s.fill(size, s.rng.NormFloat64) }
func (s *suite) poisoned(size device.Shape) array { return s.fill(size, math.NaN) }

// sum is an expected value, with the total magnitude of its terms as the scale of its error.
type sum struct{ value, scale float64 }

func (s *sum) add(term float64) { s.value, s.scale = s.value+term, s.scale+math.Abs(term) }

// expect lists the sums that f builds for the elements of a shape.
func expect(size device.Shape, f func(want *sum, n, y, x, c int)) []sum {
	want := make([]sum, size.Len())
	each(size, func(n, y, x, c int) { f(&want[index(size, n, y, x, c)], n, y, x, c) })
	return want
}

// check compares an array on the device with want, and frees all arrays.
func (s *suite) check(got array, want []sum, format string, args ...any) {
	s.t.Helper()
	all := device.Read(s.d, got.guarded)
	for _, t := range s.held {
		s.d.Free(t)
	}
	s.held = nil
	name := fmt.Sprintf(format, args...)
	if err := s.d.Err(); err != nil {
		s.t.Fatalf("%s: %v", name, err)
	}
	for i, v := range all {
		w := sum{value: float64(float32(guardValue))}
		if i -= guards; 0 <= i && i < len(want) {
			w = want[i]
		}
		if near := float64(v) == w.value || math.Abs(float64(v)-w.value) <= s.tolerance*w.scale; !near {
			s.t.Errorf("%s: element %d of %v is %g, want %g", name, i, got.Shape, v, w.value)
			return
		}
	}
}

// memory checks that Upload takes its copy at once and that a view writes through.
func (s *suite) memory() {
	a, patch := s.normal(shape(1, 1, 1, 40)), []float32{1, 2, 3}
	s.d.Upload(a.View(7, shape(1, 1, 3, 1)), patch)
	copy(a.host[7:], patch)
	clear(patch)
	s.check(a, expect(a.Shape, func(want *sum, n, y, x, c int) { want.add(a.at(n, y, x, c)) }), "Upload")
}
