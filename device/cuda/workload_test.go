//go:build cuda

package cuda_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/device/cuda/cudatest"
)

// A job is one operation as the network uses it.
type job struct {
	name      string
	shapes    []device.Shape // of the result and then the operands
	flops     int
	tolerance float64 // for the norm of the error over the norm of the result
	prepare   func(d device.Device, t []device.Tensor) func()
}

// jobs lists the operations of a U-Net on n images of h by w pixels.
func jobs(n, h, w int) []job {
	var all []job
	at := func(level, c int) device.Shape { return dims(n, (h-1)>>level+1, (w-1)>>level+1, c) }
	layer := func(name string, kind device.Kind, x, y device.Shape) {
		name, weights := fmt.Sprintf("%s%dto%d@%dx%d", name, x.C, y.C, y.H, y.W), kind.Weights(x.C, y.C)
		flops := 2 * min(x.Len()/x.C, y.Len()/y.C) * weights.Len()
		all = append(all,
			job{"Conv/" + name, []device.Shape{y, x, y, weights}, flops, 5e-3, func(d device.Device, t []device.Tensor) func() {
				c := device.Conv{Filter: d.Pack(kind, t[3], false), ReLU: true, Add: t[2]}
				return func() { d.Conv(t[0], t[1], c) }
			}},
			job{"Adjoint/" + name, []device.Shape{x, y, x, x, weights}, flops, 5e-3, func(d device.Device, t []device.Tensor) func() {
				c := device.Conv{Filter: d.Pack(kind, t[4], true), Mask: t[2], Add: t[3]}
				return func() { d.Conv(t[0], t[1], c) }
			}},
			job{"Gradient/" + name, []device.Shape{weights, x, y}, flops, 5e-3, func(d device.Device, t []device.Tensor) func() {
				return func() { d.ConvGradient(t[0], t[1], t[2], kind, true) }
			}})
	}
	widths := []int{16, 32, 64, 64}
	for level, c := range widths {
		layer("Same", device.Same, at(level, c), at(level, c))
		if level > 0 {
			layer("Down", device.Down, at(level-1, widths[level-1]), at(level, c))
			layer("Up", device.Up, at(level, c), at(level-1, widths[level-1]))
		}
	}
	for _, c := range []int{4, 19, 20} {
		layer("Same", device.Same, at(0, c), at(0, 16))
	}
	layer("Point", device.Point, at(0, 16), at(0, 4))
	layer("Point", device.Point, dims(n, 1, 1, 64), dims(n, 1, 1, 128))

	plain := func(name string, run func(d device.Device, t []device.Tensor), shapes ...device.Shape) {
		all = append(all, job{name, shapes, 0, 1e-4, func(d device.Device, t []device.Tensor) func() {
			return func() { run(d, t) }
		}})
	}
	mul := func(d device.Device, t []device.Tensor) { d.Map(t[0], device.Func{Op: device.Mul, P: 2}, t[1], t[2]) }
	sum := func(d device.Device, t []device.Tensor) { d.Sum(t[0], t[1]) }
	for _, c := range []int{2, 16} {
		for _, b := range []struct {
			name  string
			shape device.Shape
		}{{"Image", dims(n, 1, 1, 1)}, {"Row", dims(n, h, 1, 1)}, {"Pixel", at(0, 1)}, {"Gate", dims(n, 1, 1, c)}} {
			plain(fmt.Sprintf("Map/%dBy%s", c, b.name), mul, at(0, c), at(0, c), b.shape)
			plain(fmt.Sprintf("Sum/%dTo%s", c, b.name), sum, b.shape, at(0, c))
		}
	}
	plain("Map/Dense", mul, at(0, 16), at(0, 16), at(0, 16))
	plain("Sum/All", sum, dims(1, 1, 1, 1), at(0, 6))
	plain("Join", func(d device.Device, t []device.Tensor) { d.Join(t[0], t[1:]) },
		at(0, 20), at(0, 4), at(0, 4), at(0, 2), at(0, 8), dims(n, 1, 1, 2))
	plain("Pick", func(d device.Device, t []device.Tensor) { d.Pick(t[0], t[1], 4) }, at(0, 4), at(0, 20))
	plain("Blur", func(d device.Device, t []device.Tensor) { d.Blur(t[0], t[1], 2) }, at(0, 2), at(0, 2))
	plain("Random", func(d device.Device, t []device.Tensor) { d.Random(t[0], 1, 2) }, at(0, 4))
	tall, square := dims(n, 1, 577, 64), dims(n, 1, 64, 64)
	plain("MatMul/Gram", func(d device.Device, t []device.Tensor) { d.MatMul(t[0], t[1], t[2], true) }, square, tall, tall)
	plain("MatMul/Tall", func(d device.Device, t []device.Tensor) { d.MatMul(t[0], t[1], t[2], false) }, tall, tall, square)
	return all
}

// tensors returns the job's result and operands, full of random values, until the test ends.
func (j job) tensors(t testing.TB, d device.Device) []device.Tensor {
	var all []device.Tensor
	for i, s := range j.shapes {
		x := d.Alloc(s)
		t.Cleanup(func() { d.Free(x) })
		d.Random(x, uint64(i), 0)
		all = append(all, x)
	}
	return all
}

// TestParity covers many blocks and partial tiles, and on a real GPU a training batch's sizes.
func TestParity(t *testing.T) {
	d, reference, all := cudatest.Open(t), cpu.New(0), jobs(2, 19, 35)
	defer reference.Close()
	if cudatest.RealGPU() {
		all = jobs(9, 64, 213)
	}
	for _, j := range all {
		t.Run(j.name, func(t *testing.T) {
			tensors := j.tensors(t, d)
			run := j.prepare(d, tensors)
			run()
			got := device.Read(d, tensors[0])
			if cudatest.RealGPU() {
				if run(); !slices.Equal(got, device.Read(d, tensors[0])) {
					t.Error("a second run gave other bits")
				}
			}
			for i, x := range tensors {
				tensors[i] = device.From(reference, x.Shape, device.Read(d, x))
				defer reference.Free(tensors[i])
			}
			reference.Map(tensors[0], device.Func{Op: device.Fill}, device.Tensor{}, device.Tensor{})
			j.prepare(reference, tensors)()
			var norm, miss float64
			for i, want := range device.Read(reference, tensors[0]) {
				norm, miss = norm+float64(want*want), miss+float64((got[i]-want)*(got[i]-want))
			}
			if e := math.Sqrt(miss / norm); !(e <= j.tolerance) {
				t.Errorf("the relative error is %.2g", e)
			}
		})
	}
}

// measure times runs in turn on a real GPU. Each moves that many bytes and does that many operations.
func measure(b *testing.B, d device.Device, bytes, flops int, runs ...func()) {
	wait := func() {
		if err := d.Err(); err != nil {
			b.Fatal(err)
		}
	}
	runs[0]()
	wait()
	b.ResetTimer()
	for i := range b.N {
		runs[i%len(runs)]()
	}
	wait()
	b.StopTimer()
	seconds := b.Elapsed().Seconds() / float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds*1e6, "µs")
	b.ReportMetric(float64(bytes)/seconds/1e9, "GB/s")
	if flops > 0 {
		b.ReportMetric(float64(flops)/seconds/1e12, "TFLOP/s")
	}
}

func openRealGPU(b *testing.B) device.Device {
	if !cudatest.RealGPU() {
		b.Skip("needs a GPU and SNAPMRI_TEST_GPU=1")
	}
	return cudatest.Open(b)
}

// BenchmarkKernel rotates among sets of tensors, so that large ones do not stay in the cache.
func BenchmarkKernel(b *testing.B) {
	d := openRealGPU(b)
	for _, j := range jobs(24, 64, 224) {
		b.Run(j.name, func(b *testing.B) {
			runs, bytes := make([]func(), 6), 0
			for i := range runs {
				runs[i] = j.prepare(d, j.tensors(b, d))
			}
			for _, s := range j.shapes {
				bytes += 4 * s.Len()
			}
			measure(b, d, bytes, j.flops, runs...)
		})
	}
}

func BenchmarkHost(b *testing.B) {
	d := openRealGPU(b)
	x, weights, values := d.Alloc(dims(1, 1, 1, 1<<21)), d.Alloc(device.Same.Weights(64, 64)), make([]float32, 1<<21)
	small := x.View(0, dims(1, 1, 1, 4))
	b.Run("Launch", func(b *testing.B) {
		measure(b, d, 0, 0, func() { d.Map(small, device.Func{Op: device.Fill}, device.Tensor{}, device.Tensor{}) })
	})
	b.Run("Pack32", func(b *testing.B) {
		var filters [32]device.Filter
		measure(b, d, 0, 0, func() {
			for i := range filters {
				filters[i] = d.Pack(device.Same, weights, false)
			}
			for _, f := range filters {
				d.Free(f.Packed)
			}
		})
	})
	b.Run("Upload", func(b *testing.B) { measure(b, d, 4*len(values), 0, func() { d.Upload(x, values) }) })
	b.Run("Download", func(b *testing.B) { measure(b, d, 4*len(values), 0, func() { d.Download(values, x) }) })
}
