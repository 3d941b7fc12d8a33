package cpu

import (
	"fmt"
	"testing"

	"snapmri/device"
	"snapmri/internal/simd"
)

var kindNames = [...]string{"Point", "Same", "Down", "Up"}

// normal returns a tensor of unit normals.
func normal(d *Device, n, h, w, c int) device.Tensor {
	t := d.Alloc(device.Shape{N: n, H: h, W: w, C: c})
	d.Random(t, 1, 0)
	return t
}

// eachLayer runs the layers of a U-Net on one thread, at each level with generated kernels.
// The rate is that of the fastest call, since other load only ever adds time.
func eachLayer(b *testing.B, n, h, w int, prepare func(d *Device, kind device.Kind, x, y, weights device.Tensor) func()) {
	for _, level := range simd.Levels()[1:] {
		for _, l := range []struct {
			kind            device.Kind
			shrink, in, out int // shrink is that of the input
		}{
			{device.Same, 1, 16, 16}, {device.Same, 2, 32, 32}, {device.Same, 4, 64, 64}, {device.Same, 8, 64, 64},
			{device.Same, 1, 4, 16}, {device.Same, 1, 20, 16}, {device.Point, 1, 16, 4},
			{device.Down, 1, 16, 32}, {device.Down, 2, 32, 64}, {device.Up, 4, 64, 32}, {device.Up, 2, 32, 16},
		} {
			h, w, g := h/l.shrink, w/l.shrink, geometries[l.kind]
			b.Run(fmt.Sprintf("%v/%s_%dto%d_%dx%dx%d", level, kindNames[l.kind], l.in, l.out, n, h, w), func(b *testing.B) {
				d := NewWith(1, level)
				defer d.Close()
				s := l.kind.Weights(l.in, l.out)
				x, y := normal(d, n, h, w, l.in), normal(d, n, h*g.fan/g.stride, w*g.fan/g.stride, l.out)
				best := fastest(b, prepare(d, l.kind, x, y, normal(d, 1, 1, s.W, s.C)))
				b.ReportMetric(float64(2*n*h*w/(g.stride*g.stride)*(s.W-1)*s.C)/best, "GFLOP/s")
			})
		}
	}
}

// fastest reports and returns the least time that f takes, in nanoseconds.
func fastest(b *testing.B, f func()) float64 {
	var best float64
	for b.Loop() {
		start := b.Elapsed()
		f()
		if took := float64(b.Elapsed() - start); best == 0 || took < best {
			best = took
		}
	}
	b.ReportMetric(best, "best-ns")
	return best
}

func BenchmarkConv(b *testing.B) {
	eachLayer(b, 1, 320, 368, func(d *Device, kind device.Kind, x, y, weights device.Tensor) func() {
		c := device.Conv{Filter: d.Pack(kind, weights, false), ReLU: true, Add: y}
		return func() { d.Conv(y, x, c) }
	})
}

func BenchmarkAdjoint(b *testing.B) {
	eachLayer(b, 4, 32, 192, func(d *Device, kind device.Kind, x, y, weights device.Tensor) func() {
		dx := normal(d, x.N, x.H, x.W, x.C)
		c := device.Conv{Filter: d.Pack(kind, weights, true), Mask: x, Add: dx}
		return func() { d.Conv(dx, y, c) }
	})
}

func BenchmarkGradient(b *testing.B) {
	eachLayer(b, 4, 32, 192, func(d *Device, kind device.Kind, x, y, weights device.Tensor) func() {
		return func() { d.ConvGradient(weights, x, y, kind, true) }
	})
}

type operation struct {
	name string
	run  func()
}

// operations returns a typical call of every method, on images of the given size.
func operations(d *Device, h, w int) []operation {
	image := func(c int) device.Tensor { return normal(d, 1, h, w, c) }
	a, b, out, plane, pair, wide, hidden := image(4), image(4), image(4), image(1), image(2), image(20), image(16)
	scalar, rows, gate := normal(d, 1, 1, 1, 1), normal(d, 1, h, 1, 1), normal(d, 1, 1, 1, 16)
	weights, products, square := normal(d, 1, 1, 577, 64), normal(d, 1, 1, 577, 64), normal(d, 1, 1, 64, 64)
	small := normal(d, 1, 1, 37, 16)
	mul, parts := device.Func{Op: device.Mul, P: 1}, []device.Tensor{a, b, out, pair, pair, pair, plane, scalar}
	conv := device.Conv{Filter: d.Pack(device.Same, small, false), Gate: gate}
	return []operation{
		{"Mul", func() { d.Map(out, mul, a, b) }},
		{"MulScalar", func() { d.Map(out, mul, a, scalar) }},
		{"MulRows", func() { d.Map(out, mul, a, rows) }},
		{"MulPlane", func() { d.Map(out, mul, a, plane) }},
		{"Log", func() { d.Map(out, device.Func{Op: device.Log, P: 1, Q: 9}, a, device.Tensor{}) }},
		{"Exp", func() { d.Map(out, device.Func{Op: device.Exp, P: 1}, a, device.Tensor{}) }},
		{"Join", func() { d.Join(wide, parts) }},
		{"Pick", func() { d.Pick(pair, a, 2) }},
		{"Blur", func() { d.Blur(out, a, 2) }},
		{"SumRows", func() { d.Sum(rows, a) }},
		{"SumPixels", func() { d.Sum(gate, hidden) }},
		{"SumChannels", func() { d.Sum(plane, a) }},
		{"Random", func() { d.Random(out, 2, 0) }},
		{"MatMul", func() { d.MatMul(products, weights, square, false) }},
		{"MatMulTransposed", func() { d.MatMul(square, weights, weights, true) }},
		{"Pack", func() { d.Free(d.Pack(device.Same, weights, false).Packed) }},
		{"PackAdjoint", func() { d.Free(d.Pack(device.Same, weights, true).Packed) }},
		{"Conv", func() { d.Conv(hidden, a, conv) }},
		{"ConvGradient", func() { d.ConvGradient(small, a, hidden, device.Same, true) }},
	}
}

func BenchmarkOperations(b *testing.B) {
	for _, level := range simd.Levels() {
		d := NewWith(1, level)
		for _, op := range operations(d, 320, 368) {
			b.Run(fmt.Sprintf("%v/%s", level, op.name), func(b *testing.B) { fastest(b, op.run) })
		}
		d.Close()
	}
}
