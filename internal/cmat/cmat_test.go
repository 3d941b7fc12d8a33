package cmat

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/cblas128"
	"gonum.org/v1/gonum/mat"

	"snapmri/internal/simd"
)

// random returns a view into a larger matrix, so that strides are tested too.
func random(rng *rand.Rand, rows, cols int) Matrix {
	m := New(rows+1, cols+3)
	for i := range m.Data {
		m.Data[i] = complex(float32(rng.NormFloat64()), float32(rng.NormFloat64()))
	}
	return m.Block(1, 2, rows, cols)
}

func build(rows, cols int, at func(i, j int) complex64) Matrix {
	m := New(rows, cols)
	for i := range m.Data {
		m.Data[i] = at(i/cols, i%cols)
	}
	return m
}

// gemm returns a b, or a bᴴ, from gonum in double precision.
func gemm(a, b Matrix, op blas.Transpose) Matrix {
	double := func(m Matrix) cblas128.General {
		g := cblas128.General{Rows: m.Rows, Cols: m.Cols, Stride: m.Cols}
		for _, v := range m.Clone().Data {
			g.Data = append(g.Data, complex128(v))
		}
		return g
	}
	cols := b.Cols
	if op == blas.ConjTrans {
		cols = b.Rows
	}
	c := double(New(a.Rows, cols))
	cblas128.Gemm(blas.NoTrans, op, 1, double(a), double(b), 0, c)
	return build(a.Rows, cols, func(i, j int) complex64 { return complex64(c.Data[i*cols+j]) })
}

func same(t *testing.T, name string, got, want Matrix, tolerance float64) {
	t.Helper()
	off := build(want.Rows, want.Cols, func(i, j int) complex64 { return got.Row(i)[j] - want.Row(i)[j] })
	if e := math.Sqrt(Inner(off, off) / Inner(want, want)); !(e <= tolerance) {
		t.Errorf("%s, %d by %d: the relative error is %.2g", name, want.Rows, want.Cols, e)
	}
}

func eachLevel(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	defer func() { level = simd.Best() }()
	for _, level = range simd.Levels() {
		t.Run(level.String(), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

func TestProducts(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for range 100 {
			rows, depth, cols := 1+rng.IntN(40), 1+rng.IntN(20), 1+rng.IntN(40)
			a, b, m := random(rng, rows, depth), random(rng, depth, cols), random(rng, rows, cols)
			m.Mul(a, b)
			same(t, "Mul", m, gemm(a, b, blas.NoTrans), 1e-6)
			gram := Gram(a)
			same(t, "Gram", gram, gemm(a, a, blas.ConjTrans), 1e-6)
			same(t, "Square", Square(gram), gemm(gram, gram, blas.NoTrans), 1e-6)
		}
	})
}

func TestColumns(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for range 100 {
			rows, cols := 1+rng.IntN(13), 1+rng.IntN(20)
			a, b, f := random(rng, rows, cols), random(rng, rows, cols), random(rng, 1, cols)
			m := b.Clone()
			m.AddColumns(a, f.Row(0))
			same(t, "AddColumns", m, build(rows, cols, func(i, j int) complex64 { return b.Row(i)[j] + a.Row(i)[j]*f.Row(0)[j] }), 1e-6)
			m.ScaleColumns(a, f.Row(0))
			same(t, "ScaleColumns", m, build(rows, cols, func(i, j int) complex64 { return a.Row(i)[j] * f.Row(0)[j] }), 1e-6)
			m.Copy(b)
			m.Scale(3)
			m.Add(-2, a)
			same(t, "Scale and Add", m, build(rows, cols, func(i, j int) complex64 { return 3*b.Row(i)[j] - 2*a.Row(i)[j] }), 1e-6)
			DotColumns(f.Row(0), a, b)
			all := gemm(a.Adjoint(), b, blas.NoTrans)
			same(t, "DotColumns", f, build(1, cols, func(_, j int) complex64 { return all.Row(j)[j] }), 1e-6)
		}
	})
}

func TestInverse(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range []int{1, 2, 7, 16, 17, 45, 100} {
			a := Gram(random(rng, n, 1+n/2)) // singular
			inverse := Inverse(a.Clone(), 0.5)
			a.AddDiagonal(0.5)
			same(t, "Inverse", gemm(a, inverse, blas.NoTrans), Identity(n), 1e-3)
		}
	})
}

// gonum has no complex eigensolver, but the real form of a matrix has each of its eigenvalues twice.
func TestEigen(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ n, rank, k int }{{1, 1, 1}, {2, 2, 2}, {15, 15, 12}, {20, 3, 12}, {64, 64, 12}, {64, 2, 12}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			root := random(rng, c.n, c.rank)
			root.ScaleColumns(root, build(1, c.rank, func(_, j int) complex64 { return complex(float32(math.Pow(0.8, float64(j))), 0) }).Data)
			a, form := Gram(root), mat.NewSymDense(2*c.n, nil)
			for i := range c.n {
				for j, v := range a.Row(i) {
					form.SetSym(i, j, float64(real(v)))
					form.SetSym(c.n+i, c.n+j, float64(real(v)))
					form.SetSym(c.n+i, j, float64(imag(v)))
				}
			}
			var reference mat.EigenSym
			if !reference.Factorize(form, false) {
				t.Fatal("gonum failed")
			}
			want := reference.Values(nil)
			values, rows := Eigen(a, c.k)
			scaled := rows.Clone()
			for i, v := range values {
				if w := want[2*(c.n-i)-1]; math.Abs(v-w) > 1e-5*values[0] {
					t.Errorf("eigenvalue %d is %g, want %g", i, v, w)
				}
				scaled.Block(i, 0, 1, c.n).Scale(v)
			}
			same(t, "rows rowsᴴ", Gram(rows), Identity(c.k), 1e-5)
			same(t, "rows a", Product(rows, a), scaled, 1e-4)
		})
	}
}

func BenchmarkGram(b *testing.B) {
	a := random(rand.New(rand.NewPCG(1, 2)), 240, 860)
	for b.Loop() {
		Gram(a)
	}
}
