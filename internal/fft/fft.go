// Package fft computes discrete Fourier transforms of any length.
//
// Rows, Columns and Image are centred (DC is at n/2, in both domains) and orthonormal.
// They work in place and are safe for concurrent use.
package fft

import (
	"math"

	"gonum.org/v1/gonum/dsp/fourier"
)

// Direction is the sign of a transform's exponent.
type Direction int

// Forward goes from image to k-space, and Inverse goes back.
const (
	Forward Direction = -1
	Inverse Direction = 1
)

// Rows transforms every run of n values.
func Rows(data []complex64, n int, dir Direction) { Columns(data, n, 1, dir) }

// Columns transforms a stack of n by width matrices along n.
func Columns(data []complex64, n, width int, dir Direction) {
	plan, line := fourier.NewCmplxFFT(n), make([]complex128, n)
	scale := complex(1/math.Sqrt(float64(n)), 0)
	for ; len(data) > 0; data = data[n*width:] {
		for x := range width {
			for i := range line {
				line[i] = scale * complex128(data[(i+n/2)%n*width+x])
			}
			if dir == Forward {
				plan.Coefficients(line, line)
			} else {
				plan.Sequence(line, line)
			}
			for i, v := range line {
				data[(i+n/2)%n*width+x] = complex64(v)
			}
		}
	}
}

// Image transforms a stack of rows by cols images along both axes.
func Image(data []complex64, rows, cols int, dir Direction) {
	Rows(data, cols, dir)
	Columns(data, rows, cols, dir)
}
