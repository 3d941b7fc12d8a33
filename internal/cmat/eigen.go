package cmat

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"
)

// Eigen returns the k largest eigenvalues of a, largest first, and the matrix whose rows are the
// conjugates of their eigenvectors, so that rows a rowsᴴ is diagonal. a is Hermitian with no negative
// eigenvalue. The largest element of each row is real and positive.
//
// It is exact to rounding when a has at most k + 8 rows. Beyond that it is subspace iteration, which
// finds the span that matters unless the eigenvalues hardly fall.
func Eigen(a Matrix, k int) (values []float64, rows Matrix) {
	const spare, steps = 8, 4
	n := a.Rows
	basis := New(min(n, k+spare), n)
	for i, c := range descending(n, a.Diagonal)[:basis.Rows] {
		basis.Row(i)[c] = 1
	}
	if trace := a.Trace(); basis.Rows < n && trace > 0 {
		for range steps {
			next := Product(basis, a)
			next.Scale(1 / trace)
			next.Add(1e-5, basis) // keeps the rows independent when a's rank is low
			orthonormalise(next)
			basis = next
		}
	}
	all, rotation := jacobi(Product(Product(basis, a), basis.Adjoint()))
	found := Product(rotation, basis)
	rows = New(k, n)
	for i, from := range descending(len(all), func(i int) float64 { return all[i] })[:k] {
		values = append(values, all[from])
		row := found.Row(from)
		top := slices.MaxFunc(row, func(a, b complex64) int { return cmp.Compare(Power(a), Power(b)) })
		phase := Times(Conj(top), float32(1/math.Sqrt(Power(top))))
		for j, v := range row {
			rows.Row(i)[j] = v * phase
		}
	}
	return values, rows
}

// descending returns 0 to n-1 in falling order of value.
func descending(n int, value func(int) float64) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(value(j), value(i)) })
	return order
}

// orthonormalise runs Gram-Schmidt on the rows, twice over because they may be nearly parallel.
func orthonormalise(m Matrix) {
	for i := range m.Rows {
		row := m.Row(i)
		for k := range 2 * i {
			done, overlap := m.Row(k%i), complex64(0)
			for j, v := range done {
				overlap += mul(Conj(v), row[j])
			}
			for j, v := range done {
				row[j] -= mul(v, overlap)
			}
		}
		m.Block(i, 0, 1, m.Cols).Scale(1 / math.Sqrt(Energy(row)))
	}
}

// jacobi returns the eigenvalues of a Hermitian m, unordered, and a unitary r that makes r m rᴴ diagonal.
func jacobi(m Matrix) (values []float64, r Matrix) {
	const sweeps, tolerance = 30, 1e-9
	n := m.Rows
	// Each row holds a row of m and then a row of r, since both take the same rotations.
	a := make([][]complex128, n)
	for i := range a {
		a[i] = make([]complex128, 2*n)
		for j, v := range m.Row(i) {
			a[i][j] = complex128(v)
		}
		a[i][n+i] = 1
	}
	negligible := tolerance * m.Trace()
	for sweep, moved := 0, true; moved && sweep < sweeps; sweep++ {
		moved = false
		for p := range n {
			for q := range p {
				if size := cmplx.Abs(a[p][q]); size > negligible && size > 0 {
					rotate(a, p, q, size)
					moved = true
				}
			}
		}
	}
	values, r = make([]float64, n), New(n, n)
	for i := range a {
		values[i] = real(a[i][i])
		for j, v := range a[i][n:] {
			r.Row(i)[j] = complex64(v)
		}
	}
	return values, r
}

// rotate mixes rows and columns p and q so that a[p][q], of the given size, becomes zero.
func rotate(a [][]complex128, p, q int, size float64) {
	pp, qq := real(a[p][p]), real(a[q][q])
	gap := (pp - qq) / (2 * size)
	tan := math.Copysign(1, gap) / (math.Abs(gap) + math.Hypot(gap, 1))
	cos := complex(1/math.Hypot(tan, 1), 0)
	sin := cos * a[p][q] * complex(tan/size, 0)
	for j, x := range a[p] {
		y := a[q][j]
		a[p][j], a[q][j] = cos*x+sin*y, cos*y-cmplx.Conj(sin)*x
	}
	a[p][p], a[q][q] = complex(pp+tan*size, 0), complex(qq-tan*size, 0)
	a[p][q], a[q][p] = 0, 0
	for j := range a {
		a[j][p], a[j][q] = cmplx.Conj(a[p][j]), cmplx.Conj(a[q][j])
	}
}
