// Package fft computes discrete Fourier transforms of any length.
//
// Rows, Columns and Image are centred (DC is at n/2, in both domains) and orthonormal.
// They work in place and are safe for concurrent use. They rest on Plan, as does the CPU's solver.
package fft

import (
	"slices"
	"sync"

	"snapmri/internal/lanes"
	"snapmri/internal/simd"
)

// Direction is the sign of a transform's exponent.
type Direction int

// Forward goes from image to k-space, and Inverse goes back.
const (
	Forward Direction = -1
	Inverse Direction = 1
)

// Rows transforms every run of n values.
func Rows(data []complex64, n int, dir Direction) { lookUp(n, dir).rows(data) }

// Columns transforms a stack of n by width matrices along n.
func Columns(data []complex64, n, width int, dir Direction) { lookUp(n, dir).columns(data, width) }

// Image transforms a stack of rows by cols images along both axes.
func Image(data []complex64, rows, cols int, dir Direction) {
	for image := range slices.Chunk(data, rows*cols) {
		Rows(image, cols, dir)
		Columns(image, rows, cols, dir)
	}
}

// whole is a plan for all n lines, with unit weights.
type whole struct {
	*Plan
	n       int
	weights []lanes.Vector
	scratch sync.Pool
}

// scratch is the space for one call. The signal is part of padded.
type scratch struct{ padded, signal, lines []lanes.Vector }

var plans sync.Map // from n times the direction to *whole

func lookUp(n int, dir Direction) *whole {
	w, found := plans.Load(n * int(dir))
	if !found {
		w, _ = plans.LoadOrStore(n*int(dir), newWhole(lanes.For(simd.Best()), n, dir))
	}
	return w.(*whole)
}

func newWhole(k *lanes.Kernels, n int, dir Direction) *whole {
	frequencies := make([]int, n)
	for i := range frequencies {
		frequencies[i] = (n/2 - i) * int(dir)
	}
	w := &whole{Plan: NewPlan(k, n, frequencies), n: n}
	w.weights = make([]lanes.Vector, w.Size)
	w.Pack(w.weights, slices.Repeat([]lanes.Vector{lanes.Splat(1)}, n))
	w.scratch.New = func() any {
		padded := make([]lanes.Vector, w.Size)
		return &scratch{padded, padded[w.Offset:][:n], make([]lanes.Vector, n)}
	}
	return w
}

func (w *whole) transform(s *scratch) {
	clear(s.padded[:w.Offset])
	clear(s.padded[w.Offset+w.n:])
	w.Forward(s.lines, s.padded, w.weights, s.padded)
}

func (w *whole) rows(data []complex64) {
	s := w.scratch.Get().(*scratch)
	defer w.scratch.Put(s)
	for rows := range slices.Chunk(data, lanes.Width*w.n) {
		w.kernels.Load(s.signal, rows, w.n, len(rows)/w.n)
		w.transform(s)
		w.kernels.Store(rows, s.lines, w.n, len(rows)/w.n)
	}
}

func (w *whole) columns(data []complex64, width int) {
	if width == 1 {
		w.rows(data)
		return
	}
	s := w.scratch.Get().(*scratch)
	defer w.scratch.Put(s)
	for matrix := range slices.Chunk(data, w.n*width) {
		for x := 0; x < width; x += lanes.Width {
			count := min(lanes.Width, width-x)
			lanes.LoadColumns(s.signal, matrix[x:], width, count)
			w.transform(s)
			lanes.StoreColumns(matrix[x:], s.lines, width, count)
		}
	}
}
