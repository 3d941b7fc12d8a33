package fft

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	dsp "github.com/mjibson/go-dsp/fft"

	"snapmri/internal/lanes"
	"snapmri/internal/simd"
)

func noise(n int) []complex64 {
	rng := rand.New(rand.NewPCG(uint64(n), 1))
	data := make([]complex64, n)
	for i := range data {
		data[i] = complex64(complex(rng.NormFloat64(), rng.NormFloat64()))
	}
	return data
}

// reference is Columns by go-dsp.
func reference(data []complex64, n, width int, dir Direction) []complex64 {
	want, line := make([]complex64, len(data)), make([]complex128, n)
	for column := range len(data) / n {
		index := func(i int) int { return (column/width*n+(i+n/2)%n)*width + column%width }
		for i := range line {
			line[i] = complex128(data[index(i)])
		}
		transform, scale := dsp.FFT, 1/math.Sqrt(float64(n))
		if dir == Inverse {
			transform, scale = dsp.IFFT, 1/scale
		}
		for i, z := range transform(line) {
			want[index(i)] = complex64(z * complex(scale, 0))
		}
	}
	return want
}

// compare suits values of about unit size.
func compare(t *testing.T, what string, got, want []complex64) {
	t.Helper()
	for i := range want {
		if !(cmplx.Abs(complex128(got[i]-want[i])) < 2e-5) {
			t.Errorf("%s: element %d is %v, want %v", what, i, got[i], want[i])
			return
		}
	}
}

func TestEveryLevelMatchesGoDSP(t *testing.T) {
	lengths := []int{127, 192, 193, 213, 256, 288, 299, 320, 322, 368, 372, 386, 396, 640, 768, 1021, 2187, 4093, 4096}
	for n := 1; n <= 100; n++ {
		lengths = append(lengths, n)
	}
	for _, n := range lengths {
		for _, dir := range []Direction{Forward, Inverse} {
			data := noise(n * (lanes.Width + 1))
			want := reference(data, n, 1, dir)
			for _, level := range simd.Levels() {
				got := slices.Clone(data)
				newWhole(lanes.For(level), n, dir).rows(got)
				compare(t, fmt.Sprint(level, " length ", n, " direction ", dir), got, want)
			}
		}
	}
}

func TestColumnsAndImagesConcurrently(t *testing.T) {
	var all sync.WaitGroup
	for _, size := range slices.Repeat([][2]int{{1, 1}, {5, 1}, {1, 9}, {7, 3}, {12, 8}, {31, 20}, {193, 17}}, 2) {
		rows, cols := size[0], size[1]
		data := noise(3 * rows * cols)
		columns := reference(data, rows, cols, Forward)
		image := reference(columns, cols, 1, Forward)
		all.Go(func() {
			got := slices.Clone(data)
			Columns(got, rows, cols, Forward)
			compare(t, fmt.Sprint("columns of ", size), got, columns)
			Image(image, rows, cols, Inverse)
			compare(t, fmt.Sprint("image of ", size), image, data)
		})
	}
	all.Wait()
}

func TestNaNStaysInItsRow(t *testing.T) {
	for _, n := range []int{368, 386} {
		data := noise(2 * lanes.Width * n)
		want := reference(data, n, 1, Forward)
		data[0] = complex64(cmplx.NaN())
		Rows(data, n, Forward)
		compare(t, fmt.Sprint("length ", n), data[n:], want[n:])
	}
}

func BenchmarkRows(b *testing.B) {
	for _, n := range []int{48, 192, 213, 256, 320, 322, 368, 372, 386, 396, 640, 768, 1021, 4093, 4096} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			data := noise(64 * n)
			for b.Loop() {
				Rows(data, n, Forward)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(data)), "ns/point")
		})
	}
}

// BenchmarkReadout transforms a 15-coil knee slice along its readout.
func BenchmarkReadout(b *testing.B) {
	data := noise(15 * 640 * 368)
	for b.Loop() {
		Columns(data, 640, 368, Inverse)
	}
}
