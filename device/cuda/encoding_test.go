//go:build cuda

package cuda_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/device/cuda/cudatest"
	"snapmri/internal/devicetest"
)

func TestEncoding(t *testing.T) { devicetest.RunEncoding(t, cudatest.Open(t), devicetest.Float32) }

// randomScans returns an acquisition for each number of coils, with a third to a tenth of the lines
// and every fourth row wrapped.
func randomScans(rows, cols int, coils ...int) []device.Acquisition {
	rng := rand.New(rand.NewPCG(1, uint64(cols)))
	scans := make([]device.Acquisition, len(coils))
	for i, c := range coils {
		scans[i] = devicetest.Acquisition(rng, rows, cols, c, 1+cols/(3+i%8))
		for y := range rows {
			scans[i].Wrapped[y] = (y+i)%4 == 0
		}
	}
	return scans
}

// workload holds the operands of an Encoding's operations on n images.
type workload struct {
	device.Encoding
	x, y, b, lambda, image, samples device.Tensor
}

func newWorkload(d device.Device, scans []device.Acquisition, n int) workload {
	random := func(s device.Shape, key uint64) device.Tensor {
		t := d.Alloc(s)
		d.Random(t, key, 0)
		return t
	}
	images := device.Shape{N: n, H: scans[0].Rows, W: scans[0].Cols, C: device.Channels}
	samples := device.SampleShape(n, scans)
	return workload{
		d.Encode(scans), random(images, 1), random(samples, 2), random(images, 3),
		device.From(d, device.Shape{N: 2, H: 1, W: 1, C: 1}, []float32{0.1, 0.5}), random(images, 4), random(samples, 5),
	}
}

func (w workload) solve(steps int) bool {
	return w.Solve(w.image, device.System{Start: w.x, B: w.b, Lambda: w.lambda, Steps: steps})
}

// encodingResults returns what each operation gives on d, by name.
func encodingResults(d device.Device, scans []device.Acquisition, n int) map[string][]float32 {
	w, results := newWorkload(d, scans, n), map[string][]float32{}
	defer w.Free()
	w.Forward(w.samples, w.x)
	results["Forward"] = device.Read(d, w.samples)
	w.Adjoint(w.image, w.y)
	results["Adjoint"] = device.Read(d, w.image)
	w.Normal(w.image, w.x)
	results["Normal"] = device.Read(d, w.image)
	if w.solve(4) {
		results["Solve"] = device.Read(d, w.image)
	}
	return results
}

// TestEncodingParity covers every radix, padded widths, and widths past the fused kernel.
// A real GPU gets enough rows to fill it, so that a race would show.
func TestEncodingParity(t *testing.T) {
	d, reference := cudatest.Open(t), cpu.New(4)
	defer reference.Close()
	widths, rows := []int{15, 213, 322, 372, 386, 509, 640, 1021}, 1
	for width := 32; width <= 512; width += 16 {
		widths = append(widths, width)
	}
	if cudatest.RealGPU() {
		widths, rows = append(widths, 2048), 48
	}
	for _, width := range widths {
		scans := randomScans(max(rows, 400/width), width, 9, 1+width/16%16)
		got, again := encodingResults(d, scans, 3), map[string][]float32(nil)
		if cudatest.RealGPU() {
			again = encodingResults(d, scans, 3)
		}
		if _, fused := got["Solve"]; fused != (width <= 512) {
			t.Errorf("width %d: Solve reports %v", width, fused)
		}
		wanted := encodingResults(reference, scans, 3)
		for name, values := range got {
			var squaredError, squares float64
			for i, v := range values {
				want := float64(wanted[name][i])
				squaredError += (float64(v) - want) * (float64(v) - want)
				squares += want * want
			}
			if e := math.Sqrt(squaredError / squares); !(e < 2e-5) {
				t.Errorf("width %d: %s differs from the CPU's by %.2g", width, name, e)
			}
			if again != nil && !slices.Equal(values, again[name]) {
				t.Errorf("width %d: %s differs between two runs", width, name)
			}
		}
	}
}

func BenchmarkEncoding(b *testing.B) {
	d := openRealGPU(b)
	training := slices.Repeat([]int{2, 4, 6, 8, 8, 8, 8, 8, 10, 10, 12, 12}, 2)
	for _, size := range []struct {
		images, rows, cols int
		coils              []int
	}{
		{24, 64, 128, training}, {24, 64, 256, training}, {24, 64, 384, training},
		{1, 320, 320, []int{12}}, {8, 320, 368, []int{12}}, {1, 320, 372, []int{12}},
	} {
		scans := randomScans(size.rows, size.cols, size.coils...)
		w := newWorkload(d, scans, size.images)
		run := func(name string, operation func()) {
			b.Run(fmt.Sprintf("%dx%dx%d/%s", size.images, size.rows, size.cols, name), func(b *testing.B) {
				measure(b, d, 0, 0, operation)
			})
		}
		if size.cols == 256 {
			run("Encode", func() { d.Encode(scans).Free() })
		}
		run("Forward", func() { w.Forward(w.samples, w.x) })
		run("Adjoint", func() { w.Adjoint(w.image, w.y) })
		run("Solve10", func() { w.solve(10) })
	}
}
