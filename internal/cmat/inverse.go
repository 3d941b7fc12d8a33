package cmat

import "math"

// InverseRoot returns the inverse W of the Cholesky factor of a + ridge I, so that W is lower
// triangular and WᴴW = (a + ridge I)⁻¹. a is Hermitian with no negative eigenvalue, and ridge is positive.
// It overwrites a.
func InverseRoot(a Matrix, ridge float64) Matrix {
	w := New(a.Rows, a.Rows)
	a.AddDiagonal(ridge)
	inverseRoot(w, a, ridge)
	return w
}

// Inverse returns (a + ridge I)⁻¹, under the terms of InverseRoot.
func Inverse(a Matrix, ridge float64) Matrix {
	w := InverseRoot(a, ridge)
	upper := w.Adjoint()
	return hermitian(a.Rows, func(m Matrix, j int) {
		// A row of the upper triangle is zero before its diagonal, so each block skips that part.
		const block = 24
		for i := 0; i < m.Rows; i += block {
			rows, depth := min(block, m.Rows-i), m.Rows-i
			m.Block(i, 0, rows, m.Cols).Mul(upper.Block(j+i, j+i, rows, depth), w.Block(j+i, j, depth, m.Cols))
		}
	})
}

// inverseRoot halves the problem, which turns nearly all the work into products.
// No pivot is below ridge, except by rounding.
func inverseRoot(w, a Matrix, ridge float64) {
	if a.Rows == 1 {
		w.Data[0] = complex(float32(1/math.Sqrt(max(a.Diagonal(0), ridge))), 0)
		return
	}
	p := a.Rows / 2
	if a.Rows > TileCols {
		p = (p + TileCols - 1) / TileCols * TileCols
	}
	q := a.Rows - p
	w11, w21, w22 := w.Block(0, 0, p, p), w.Block(p, 0, q, p), w.Block(p, p, q, q)
	a21, a22 := a.Block(p, 0, q, p), a.Block(p, p, q, q)
	inverseRoot(w11, a.Block(0, 0, p, p), ridge)
	factor := Product(a21, w11.Adjoint())
	a22.Add(-1, Gram(factor))
	inverseRoot(w22, a22, ridge)
	a21.Mul(factor, w11)
	w21.Mul(w22, a21)
	w21.Scale(-1)
}
