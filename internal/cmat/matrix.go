// Package cmat is the dense complex linear algebra that coil calibration needs and gonum lacks:
// fast single-precision products, a Hermitian inverse and leading eigenvectors.
package cmat

import "math"

// Matrix is a view of Data with element (i, j) at i*Stride + j.
type Matrix struct {
	Rows, Cols, Stride int
	Data               []complex64
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix { return Of(make([]complex64, rows*cols), rows, cols) }

// Of views the start of data as a matrix.
func Of(data []complex64, rows, cols int) Matrix {
	return Matrix{rows, cols, cols, data[:rows*cols]}
}

// Identity returns the n by n identity.
func Identity(n int) Matrix {
	m := New(n, n)
	m.AddDiagonal(1)
	return m
}

// Row returns row i, which shares m's memory.
func (m Matrix) Row(i int) []complex64 { return m.Data[i*m.Stride:][:m.Cols] }

// Block returns the rows by cols view whose first element is (i, j).
func (m Matrix) Block(i, j, rows, cols int) Matrix {
	return Matrix{rows, cols, m.Stride, m.Data[i*m.Stride+j:]}
}

// Copy sets m = a.
func (m Matrix) Copy(a Matrix) {
	for i := range m.Rows {
		copy(m.Row(i), a.Row(i))
	}
}

// Clone returns a copy of m.
func (m Matrix) Clone() Matrix {
	c := New(m.Rows, m.Cols)
	c.Copy(m)
	return c
}

// Adjoint returns the conjugate transpose.
func (m Matrix) Adjoint() Matrix {
	t := New(m.Cols, m.Rows)
	t.setAdjoint(m)
	return t
}

// setAdjoint sets m = aᴴ, four rows of a at a time so that it writes runs of memory.
func (m Matrix) setAdjoint(a Matrix) {
	i := 0
	for ; i+4 <= a.Rows; i += 4 {
		r0 := a.Row(i)
		r1, r2, r3 := a.Row(i + 1)[:len(r0)], a.Row(i + 2)[:len(r0)], a.Row(i + 3)[:len(r0)]
		for j, v := range r0 {
			to := (*[4]complex64)(m.Data[j*m.Stride+i:])
			to[0], to[1], to[2], to[3] = Conj(v), Conj(r1[j]), Conj(r2[j]), Conj(r3[j])
		}
	}
	for ; i < a.Rows; i++ {
		for j, v := range a.Row(i) {
			m.Data[j*m.Stride+i] = Conj(v)
		}
	}
}

// AddDiagonal adds f times the identity to m.
func (m Matrix) AddDiagonal(f float64) {
	for i := range m.Rows {
		m.Row(i)[i] += complex(float32(f), 0)
	}
}

// Diagonal returns the real part of element (i, i).
func (m Matrix) Diagonal(i int) float64 { return float64(real(m.Row(i)[i])) }

// Trace returns the real part of the trace.
func (m Matrix) Trace() (sum float64) {
	for i := range m.Rows {
		sum += m.Diagonal(i)
	}
	return sum
}

// Inner returns the real part of the trace of aᴴb.
func Inner(a, b Matrix) (sum float64) {
	for i := range a.Rows {
		row := b.Row(i)
		for j, v := range a.Row(i) {
			sum += float64(real(v))*float64(real(row[j])) + float64(imag(v))*float64(imag(row[j]))
		}
	}
	return sum
}

// Conj returns the conjugate of v.
func Conj(v complex64) complex64 { return complex(real(v), -imag(v)) }

// Times returns f v. Go's own complex64 product goes through float64.
func Times(v complex64, f float32) complex64 { return complex(real(v)*f, imag(v)*f) }

// Power returns |v|², in a precision that cannot overflow.
func Power(v complex64) float64 {
	re, im := float64(real(v)), float64(imag(v))
	return re*re + im*im
}

// Energy returns the sum of |v|².
func Energy(values []complex64) (sum float64) {
	for _, v := range values {
		sum += Power(v)
	}
	return sum
}

// Turn returns exp(2πi t).
func Turn(t float64) complex64 {
	sin, cos := math.Sincos(2 * math.Pi * t)
	return complex(float32(cos), float32(sin))
}
