package cpu

import (
	"math"
	"slices"
	"testing"

	"snapmri/device"
	"snapmri/internal/devicetest"
	"snapmri/internal/simd"
)

func TestConformance(t *testing.T) {
	for _, level := range simd.Levels() {
		t.Run(level.String(), func(t *testing.T) {
			d, tolerance := NewWith(3, level), devicetest.Float32
			defer d.Close()
			if level == simd.BF16 {
				tolerance = devicetest.BFloat16
			}
			devicetest.Run(t, d, tolerance)
		})
	}
}

// results returns what a run of operations, each large enough to be shared out, computes.
func results(d *Device) (all []float32) {
	defer d.Close()
	x := normal(d, 2, 75, 91, 17)
	for kind, g := range geometries {
		kind := device.Kind(kind)
		s := kind.Weights(x.C, 35)
		weights, y := normal(d, 1, 1, s.W, s.C), normal(d, x.N, ceilDiv(x.H, g.stride)*g.fan, ceilDiv(x.W, g.stride)*g.fan, s.C)
		d.Conv(y, x, device.Conv{Filter: d.Pack(kind, weights, false), ReLU: true, Add: y})
		d.ConvGradient(weights, x, y, kind, true)
		all = slices.Concat(all, device.Read(d, y), device.Read(d, weights))
	}
	blurred, sums := normal(d, x.N, x.H, x.W, x.C), normal(d, x.N, x.H, 1, 1)
	d.Blur(blurred, x, 2)
	d.Sum(sums, blurred)
	d.Map(x, device.Func{Op: device.Mul, P: 1}, x, sums)
	return append(all, device.Read(d, x)...)
}

func TestThreadsDoNotChangeBits(t *testing.T) {
	for _, level := range simd.Levels() {
		if !slices.Equal(results(NewWith(1, level)), results(NewWith(5, level))) {
			t.Errorf("%v: 1 and 5 threads differ", level)
		}
	}
}

// A NaN must reach the result, or a broken run would pass for a good one.
func TestNaNSpreads(t *testing.T) {
	for _, level := range simd.Levels() {
		d := NewWith(1, level)
		x, y := normal(d, 1, 1, 1, 1), normal(d, 1, 1, 1, 1)
		d.Upload(x, []float32{float32(math.NaN())})
		for op := device.Affine; op <= device.Clamp; op++ {
			if d.Map(y, device.Func{Op: op, P: 1, Q: 2}, x, x); !math.IsNaN(float64(device.Read(d, y)[0])) {
				t.Errorf("%v: Op %d hides a NaN", level, op)
			}
		}
		d.Conv(y, x, device.Conv{Filter: d.Pack(device.Point, normal(d, 1, 1, 2, 1), false), ReLU: true})
		if !math.IsNaN(float64(device.Read(d, y)[0])) {
			t.Errorf("%v: Conv hides a NaN", level)
		}
	}
}

func TestOperationsDoNotAllocate(t *testing.T) {
	d := New(1)
	defer d.Close()
	for _, op := range operations(d, 40, 50) {
		if n := testing.AllocsPerRun(3, op.run); n > 0 {
			t.Errorf("%s allocates %v times", op.name, n)
		}
	}
}

func TestPoolReusesAndForgets(t *testing.T) {
	d := New(1)
	defer d.Close()
	alloc := func(n int) device.Tensor { return d.Alloc(device.Shape{N: 1, H: 1, W: 1, C: n}) }
	first, last := alloc(100), alloc(100)
	d.Free(first)
	d.Free(last)
	if alloc(99).Data != last.Data {
		t.Error("Alloc passed over the buffer freed last")
	}
	const largest = 5000
	for n := 1; n <= largest; n += 7 {
		d.Free(alloc(n))
	}
	held := 0
	for _, b := range d.pool.free {
		held += len(b.values)
	}
	if held > 2*(largest+100) {
		t.Errorf("the pool holds %d values", held)
	}
}

// The kernels check no bounds, so every method must.
func TestMisusePanics(t *testing.T) {
	d := New(1)
	defer d.Close()
	a, b := normal(d, 1, 4, 4, 2), normal(d, 1, 4, 3, 2)
	weights := normal(d, 1, 1, 3, 2)
	point := d.Pack(device.Point, weights, false)
	for name, call := range map[string]func(){
		"Free":         func() { d.Free(a.View(0, b.Shape)) },
		"Upload":       func() { d.Upload(a, nil) },
		"Map":          func() { d.Map(a, device.Func{Op: device.Mix}, a, b) },
		"Map absent":   func() { d.Map(a, device.Func{Op: device.Mix}, a, device.Tensor{}) },
		"Sum":          func() { d.Sum(b, a) },
		"Join":         func() { d.Join(a, []device.Tensor{a, a}) },
		"Pick":         func() { d.Pick(a, a, 1) },
		"Blur":         func() { d.Blur(a, b, 1) },
		"MatMul":       func() { d.MatMul(weights, weights, weights, false) },
		"Pack":         func() { d.Pack(device.Same, weights, false) },
		"Conv":         func() { d.Conv(a, b, device.Conv{Filter: point}) },
		"Conv Add":     func() { d.Conv(a, a, device.Conv{Filter: point, Add: b}) },
		"ConvGradient": func() { d.ConvGradient(weights, a, b, device.Point, false) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if _, ok := recover().(string); !ok {
					t.Error("no panic of the package's own")
				}
			}()
			call()
		})
	}
}
