//go:build cuda

package cuda

import (
	"cmp"
	"math/cmplx"
	"slices"

	dsp "github.com/mjibson/go-dsp/fft"
	"gorgonia.org/cu"

	"snapmri/device"
)

var solveKernel = newKernel("solve", "solveRows")

type solveArgs struct {
	encodingArgs
	dst, start, b, lambda, twiddles, spectra cu.DevicePtr
	bImages, lambdaImages, passes, steps     int32
	tolerance                                float32
}

const (
	solveThreads = 128
	outerRadix   = 16
)

// radices lists the sizes that solve.cu has an inner stage for.
var radices = []int{2, 4, 6, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 28, 32}

// planSolve returns the length of the transforms for rows of a width, and how many each coil takes:
// one if the width is that length, two if it must be padded, and none if it is too long.
func planSolve(width int) (pitch, passes int) {
	i, _ := slices.BinarySearch(radices, ceilDiv(width, outerRadix))
	switch {
	case i == len(radices):
		return width, 0
	case width == outerRadix*radices[i]:
		return width, 1
	}
	return outerRadix * radices[i], 2
}

func twiddles(pitch, passes int) []complex64 {
	table := make([]complex64, 0, passes*pitch)
	for pass := range passes {
		for k := range outerRadix {
			for j := range pitch / outerRadix {
				table = append(table, root(j*(2*k+pass), 2*pitch, 1))
			}
		}
	}
	return table
}

// spectra returns, for each acquisition, the eigenvalues of a circulant of size passes*pitch whose
// top left corner is FᴴMF. They are divided by that size, and the even frequencies come first.
func spectra(scans []device.Acquisition, pitch, passes int) []float32 {
	size := passes * pitch
	table := make([]float32, len(scans)*size)
	for i, a := range scans {
		spectrum := make([]complex128, a.Cols)
		for _, line := range a.Lines {
			spectrum[frequency(line, a.Cols)] = 1
		}
		if passes > 1 {
			taps := make([]complex128, size)
			for lag, tap := range dsp.IFFT(spectrum) {
				taps[lag], taps[(size-lag)%size] = tap, cmplx.Conj(tap)
			}
			spectrum = dsp.FFT(taps)
		}
		for k, v := range spectrum {
			table[i*size+k%passes*pitch+k/passes] = float32(real(v) / float64(size))
		}
	}
	return table
}

func (e *encoding) Normal(dst, x device.Tensor) {
	require(dst.Shape == e.imageShape(dst.N) && x.Shape == dst.Shape, "Normal", dst.Shape, x.Shape)
	if e.passes > 0 {
		e.solveRows(dst, device.System{Start: x})
		return
	}
	y := e.d.Alloc(e.sampleShape(dst.N))
	e.Forward(y, x)
	e.Adjoint(dst, y)
	e.d.Free(y)
}

func (e *encoding) Solve(dst device.Tensor, s device.System) bool {
	require(dst.Shape == e.imageShape(dst.N) && (s.Start.Absent() || s.Start.Shape == dst.Shape) &&
		(s.B.Absent() || s.B.Shape == e.imageShape(s.B.N)) && s.Lambda.N > 0 && s.Lambda.Len() == s.Lambda.N,
		"Solve", dst.Shape, s.Start.Shape, s.B.Shape, s.Lambda.Shape)
	if e.passes > 0 {
		e.solveRows(dst, s)
	}
	return e.passes > 0
}

// solveRows solves s, or without a Lambda sets dst = AᴴA s.Start.
func (e *encoding) solveRows(dst device.Tensor, s device.System) {
	a, blocks := e.cover(dst.N)
	// The sums, the work area, four rows of pixels, and the tables: at most 61 KB.
	shared := 32 + 8*outerRadix*(solveThreads+1) + int(a.pitch)*(4*16+12*e.passes)
	launch(e.d, solveKernel, grid{x: blocks, threads: solveThreads, shared: shared}, solveArgs{
		a, address(dst), address(s.Start), address(s.B), address(s.Lambda), e.twiddles, e.spectra,
		int32(cmp.Or(s.B.N, 1)), int32(s.Lambda.N), int32(e.passes), int32(max(s.Steps, 0)), s.Tolerance,
	})
}
