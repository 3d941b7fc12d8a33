package graph

import (
	"math"
	"testing"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/internal/simd"
)

// exact is a device that computes in float32 throughout.
func exact(t *testing.T) device.Device {
	d := cpu.NewWith(1, min(simd.Best(), simd.AVX512))
	t.Cleanup(d.Close)
	return d
}

var imageShape = device.Shape{N: 2, H: 5, W: 7, C: 4}

// everything uses each differentiable operation, and each pattern that Compile fuses.
func everything(w *Weights, x, time *Node) *Node {
	wide := device.Shape{C: 16}
	gate := Affine(1, w.Conv("a.gate", device.Point, Join(time, Square(time)), wide, 1), 1)
	top := w.Conv("a.in", device.Same, Join(x, Sqrt(Square(x), 0.5), time), wide, 1)
	top = Add(top, Mul(w.Conv("a.block", device.Same, ReLU(top), wide, 1), gate))
	low := w.Conv("a.down", device.Down, top, wide, 1)
	top = Add(top, w.Conv("a.up", device.Up, ReLU(low), top.Shape, 1))
	out := Pick(w.Conv("b.out", device.Point, top, device.Shape{C: 6}, 0.3), 1, 4)
	var triple func(*Node) *Node
	triple = func(x *Node) *Node {
		return Symmetric(func(d device.Device, dst device.Tensor, in []device.Tensor) {
			d.Map(dst, device.Func{Op: device.Affine, P: 3}, in[0], device.Tensor{})
		}, triple, x)
	}
	level := Log(2, Mean(Square(out), out.PerImage()), 0.3)
	return Mix(2, Div(triple(out), Exp(0.2, Clamp(x, -1, 1))), -0.5, Mul(level, Max(x, time)))
}

func normals(key uint64, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i], _ = device.Normals(key, 0, uint32(i))
	}
	return values
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func testLayout() Layout {
	return Trace(func(w *Weights) { everything(w, Values(imageShape), Scalar(0)) })
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	d, layout := exact(t), testLayout()
	values := layout.Initial(1)
	loss := func(w *Weights) *Node {
		out := everything(w, Random(imageShape, 2, 0), Values(device.Shape{N: 2, H: 1, W: 1, C: 1}, 0.3, 0.8))
		return Mean(Square(out), Total)
	}
	w, flat := layout.Upload(d, values), d.Alloc(device.Shape{N: 1, H: 1, W: 1, C: len(values)})
	Run(d, w.Gradient(flat, loss(w))...)
	gradient := device.Read(d, flat)
	for i, l := range layout {
		// Stepping partly along the gradient keeps the slope well above rounding.
		g, direction := l.Of(gradient), normals(uint64(i), l.Shape().Len())
		for j := range direction {
			direction[j] = g[j]/float32(math.Sqrt(dot(g, g))) + direction[j]/float32(math.Sqrt(float64(len(g))))
		}
		at := func(h float32) float64 {
			moved := append([]float32(nil), values...)
			for j, v := range direction {
				l.Of(moved)[j] += h * v
			}
			return float64(Read(d, loss(layout.Upload(d, moved)))[0][0])
		}
		if got, want := dot(g, direction), (at(1e-3)-at(-1e-3))/2e-3; !(math.Abs(got-want) < 0.01*math.Abs(want)) {
			t.Errorf("%s: slope %g, finite differences give %g", l.Name, got, want)
		}
	}
}

func TestTangentMatchesFiniteDifferences(t *testing.T) {
	d, layout := exact(t), testLayout()
	w := layout.Upload(d, layout.Initial(1))
	x, dx, time, dt := Random(imageShape, 2, 0), Random(imageShape, 3, 0), Scalar(0.4), Scalar(1)
	const h = 2e-4
	at := func(h float32) *Node { return everything(w, Mix(1, x, h, dx), Mix(1, time, h, dt)) }
	values := Read(d, Tangent(everything(w, x, time), map[*Node]*Node{x: dx, time: dt}), Mix(0.5/h, at(h), -0.5/h, at(-h)))
	got, want := values[0], values[1]
	if miss := math.Sqrt((dot(got, got) - 2*dot(got, want) + dot(want, want)) / dot(want, want)); !(miss < 0.01) {
		t.Errorf("the tangent is off by %g of its norm", miss)
	}
}

// counting counts a device's convolutions, other elementwise passes and live tensors.
type counting struct {
	device.Device
	convs, maps, live int
}

func (c *counting) Conv(dst, x device.Tensor, conv device.Conv) {
	c.convs++
	c.Device.Conv(dst, x, conv)
}
func (c *counting) Alloc(s device.Shape) device.Tensor { c.live++; return c.Device.Alloc(s) }
func (c *counting) Free(t device.Tensor)               { c.live--; c.Device.Free(t) }
func (c *counting) Map(dst device.Tensor, f device.Func, a, b device.Tensor) {
	c.maps++
	c.Device.Map(dst, f, a, b)
}

func TestCompileFusesAndHoists(t *testing.T) {
	d := &counting{Device: exact(t)}
	build := func(w *Weights, x *Node) *Node {
		context := w.Conv("a.context", device.Same, Random(imageShape, 1, 0), imageShape, 1)
		gate := Random(device.Shape{N: 1, H: 1, W: 1, C: 4}, 2, 0)
		return Add(context, Mul(w.Conv("a.draw", device.Same, ReLU(x), imageShape, 1), gate))
	}
	layout := Trace(func(w *Weights) { build(w, Values(imageShape)) })
	w, x, out := layout.Upload(d, layout.Initial(0)), d.Alloc(imageShape), d.Alloc(imageShape)
	live := d.live
	p := Compile(d, Store{out, build(w, Variable(&x))})
	for run := range 3 {
		d.Random(x, 7, uint32(2*run))
		p.Run()
	}
	p.Free()
	if d.convs != 4 || d.maps != 0 || d.live != live {
		t.Errorf("three runs took %d convolutions and %d other passes, and leaked %d tensors; want 4, 0 and 0", d.convs, d.maps, d.live-live)
	}

	// Asking for every intermediate value rules out both passes.
	last := build(w, Const(x))
	var all []*Node
	for _, n := range ancestors(last) {
		if n.Shape == imageShape {
			all = append(all, n)
		}
	}
	plain := Read(d, all...)
	for i, got := range device.Read(d, out) {
		if want := plain[len(plain)-1][i]; !(math.Abs(float64(got-want)) < 1e-5) {
			t.Fatalf("element %d is %g, and %g without fusion", i, got, want)
		}
	}
}
