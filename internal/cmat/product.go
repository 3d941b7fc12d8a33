package cmat

import "snapmri/internal/simd"

//go:generate go run gen.go -out kernels_amd64.s -stubs kernels_amd64.go -pkg cmat

// The kernels' shapes, in complex numbers.
const (
	lanes    = 4
	tileRows = 3
	// TileCols is the fewest columns at which a product runs at full speed.
	TileCols = 16
)

// level chooses the kernels.
var level = simd.Best()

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
	if level < simd.AVX2 || m.Cols < TileCols/2 || a.Cols == 0 {
		m.mulPlain(a, b)
		return
	}
	width, one, three := TileCols/2, mul1x8, mul3x8
	if level >= simd.AVX512 && m.Cols >= TileCols {
		width, one, three = TileCols, mul1x16, mul3x16
	}
	// The last tile in each direction moves back to fit, and so writes some elements again.
	for j := 0; j < m.Cols; j += width {
		j := min(j, m.Cols-width)
		for i := 0; i < m.Rows; {
			kernel, rows := three, tileRows
			if m.Rows < tileRows || i == m.Rows-1 {
				kernel, rows = one, 1
			}
			i = min(i, m.Rows-rows)
			kernel(&m.Data[i*m.Stride+j], &a.Data[i*a.Stride], &b.Data[j], m.Stride, a.Stride, b.Stride, a.Cols)
			i += rows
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
func Gram(a Matrix) Matrix {
	strip := New(a.Cols, min(a.Rows, TileCols))
	return hermitian(a.Rows, func(m Matrix, j int) {
		strip.setAdjoint(a.Block(j, 0, m.Cols, a.Cols))
		m.Mul(a.Block(j, 0, m.Rows, a.Cols), strip)
	})
}

// Square returns a a for a Hermitian a.
func Square(a Matrix) Matrix {
	return hermitian(a.Rows, func(m Matrix, j int) {
		m.Mul(a.Block(j, 0, m.Rows, a.Cols), a.Block(0, j, a.Rows, m.Cols))
	})
}

// hermitian builds an n by n Hermitian matrix from strips of columns. fill sets the strip m, which
// runs down from element (j, j).
func hermitian(n int, fill func(m Matrix, j int)) Matrix {
	m, width := New(n, n), min(n, TileCols)
	for j := 0; j < n; j += width {
		j := min(j, n-width)
		strip := m.Block(j, j, n-j, width)
		fill(strip, j)
		if below := n - j - width; below > 0 {
			m.Block(j, j+width, width, below).setAdjoint(strip.Block(width, 0, below, width))
		}
	}
	return m
}

// vectorCols returns how many of m's columns the kernels take.
func (m Matrix) vectorCols() int {
	if level < simd.AVX2 || m.Rows == 0 {
		return 0
	}
	return m.Cols / lanes * lanes
}

// Scale multiplies m by f.
func (m Matrix) Scale(f float64) { m.combine(float32(f), 0, m) }

// Add adds f times a to m.
func (m Matrix) Add(f float64, a Matrix) { m.combine(1, float32(f), a) }

// combine sets m = f m + g a.
func (m Matrix) combine(f, g float32, a Matrix) {
	a.check(m.Rows, m.Cols)
	n := m.vectorCols()
	for i := range m.Rows {
		to, from := m.Row(i), a.Row(i)
		if n > 0 {
			combine(&to[0], &from[0], f, g, n)
		}
		for j := n; j < len(to); j++ {
			to[j] = Times(to[j], f) + Times(from[j], g)
		}
	}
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
func (m Matrix) ScaleColumns(a Matrix, f []complex64) { m.weighColumns(a, f, false) }

// AddColumns adds a(i, j) f[j] to m(i, j).
func (m Matrix) AddColumns(a Matrix, f []complex64) { m.weighColumns(a, f, true) }

func (m Matrix) weighColumns(a Matrix, f []complex64, add bool) {
	m.check(a.Rows, len(f))
	a.check(m.Rows, len(f))
	n, kernel := m.vectorCols(), scaleColumns
	if add {
		kernel = addColumns
	}
	if n > 0 {
		kernel(&f[0], &m.Data[0], &a.Data[0], m.Stride, a.Stride, m.Rows, n)
	}
	for j := n; j < len(f); j++ {
		for i := range m.Rows {
			v := mul(a.Data[i*a.Stride+j], f[j])
			if add {
				v += m.Data[i*m.Stride+j]
			}
			m.Data[i*m.Stride+j] = v
		}
	}
}
