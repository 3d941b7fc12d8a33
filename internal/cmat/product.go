package cmat

import "snapmri/internal/simd"

//go:generate go run gen.go -out kernels_amd64.s -stubs kernels_amd64.go -pkg cmat

// The kernels' shapes, in complex numbers.
const (
	lanes    = 4
	tileRows = 3
	tileCols = 2 * lanes
)

// vector tells whether the generated kernels run.
var vector = simd.Best() >= simd.AVX2

// check panics, as indexing would, unless m is rows by cols and its data reach that far.
func (m Matrix) check(rows, cols int) {
	if m.Rows != rows || m.Cols != cols || len(m.Data) < (rows-1)*m.Stride+cols {
		panic("cmat: shapes do not match")
	}
}

// Product returns a b.
func Product(a, b Matrix) Matrix {
	m := New(a.Rows, b.Cols)
	m.Mul(a, b)
	return m
}

// Mul sets m = a b. It shares no element with either.
func (m Matrix) Mul(a, b Matrix) {
	m.check(a.Rows, b.Cols)
	a.check(m.Rows, b.Rows)
	b.check(a.Cols, m.Cols)
	if !vector || m.Cols < tileCols || a.Cols == 0 {
		m.mulPlain(a, b)
		return
	}
	// The last tile in each direction moves back to fit, and so writes some elements again.
	for j := 0; j < m.Cols; j += tileCols {
		j := min(j, m.Cols-tileCols)
		for i := 0; i < m.Rows; {
			if m.Rows < tileRows || i == m.Rows-1 {
				mulTile1(&m.Data[i*m.Stride+j], &a.Data[i*a.Stride], &b.Data[j], m.Stride, a.Stride, b.Stride, a.Cols)
				i++
				continue
			}
			i = min(i, m.Rows-tileRows)
			mulTile3(&m.Data[i*m.Stride+j], &a.Data[i*a.Stride], &b.Data[j], m.Stride, a.Stride, b.Stride, a.Cols)
			i += tileRows
		}
	}
}

func (m Matrix) mulPlain(a, b Matrix) {
	for i := range m.Rows {
		out := m.Row(i)
		clear(out)
		for k, f := range a.Row(i) {
			for j, v := range b.Row(k) {
				out[j] += mul(f, v)
			}
		}
	}
}

func mul(a, b complex64) complex64 {
	return complex(real(a)*real(b)-imag(a)*imag(b), real(a)*imag(b)+imag(a)*real(b))
}

// Gram returns a aᴴ.
func Gram(a Matrix) Matrix { return hermitianProduct(a, a.Adjoint()) }

// Square returns a a for a Hermitian a.
func Square(a Matrix) Matrix { return hermitianProduct(a, a) }

// hermitianProduct returns a b, known to be Hermitian, by computing its lower half.
func hermitianProduct(a, b Matrix) Matrix {
	n := a.Rows
	m := New(n, n)
	width := min(n, tileCols)
	for j := 0; j < n; j += width {
		j := min(j, n-width)
		m.Block(j, j, n-j, width).Mul(a.Block(j, 0, n-j, a.Cols), b.Block(0, j, b.Rows, width))
	}
	for i := range n {
		for j, v := range m.Row(i)[:i] {
			m.Data[j*n+i] = Conj(v)
		}
	}
	return m
}

// vectorCols returns how many of m's columns the kernels take.
func (m Matrix) vectorCols() int {
	if !vector || m.Rows == 0 {
		return 0
	}
	return m.Cols / lanes * lanes
}

// DotColumns sets dst[j] to the sum over i of conj(a(i, j)) b(i, j).
func DotColumns(dst []complex64, a, b Matrix) {
	a.check(b.Rows, len(dst))
	b.check(a.Rows, len(dst))
	n := a.vectorCols()
	if n > 0 {
		dotColumns(&dst[0], &a.Data[0], &b.Data[0], a.Stride, b.Stride, a.Rows, n)
	}
	for j := n; j < len(dst); j++ {
		dst[j] = 0
		for i := range a.Rows {
			dst[j] += mul(Conj(a.Data[i*a.Stride+j]), b.Data[i*b.Stride+j])
		}
	}
}

// ScaleColumns sets m(i, j) = a(i, j) f[j]. m may be a.
func (m Matrix) ScaleColumns(a Matrix, f []complex64) {
	m.check(a.Rows, len(f))
	a.check(m.Rows, len(f))
	n := m.vectorCols()
	if n > 0 {
		scaleColumns(&f[0], &m.Data[0], &a.Data[0], m.Stride, a.Stride, m.Rows, n)
	}
	for j := n; j < len(f); j++ {
		for i := range m.Rows {
			m.Data[i*m.Stride+j] = mul(a.Data[i*a.Stride+j], f[j])
		}
	}
}

// AddColumns adds a(i, j) f[j] to m(i, j).
func (m Matrix) AddColumns(a Matrix, f []complex64) {
	m.check(a.Rows, len(f))
	a.check(m.Rows, len(f))
	n := m.vectorCols()
	if n > 0 {
		addColumns(&f[0], &m.Data[0], &a.Data[0], m.Stride, a.Stride, m.Rows, n)
	}
	for j := n; j < len(f); j++ {
		for i := range m.Rows {
			m.Data[i*m.Stride+j] += mul(a.Data[i*a.Stride+j], f[j])
		}
	}
}
