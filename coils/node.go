package coils

import (
	"math"
	"math/cmplx"

	"snapmri/device"
)

const (
	// shift keeps a node's matrix invertible.
	shift      = 1e-3
	iterations = 2
	// Between these second eigenvalues, set 0 goes from being the first eigenvector to following its neighbour.
	followFrom, followAt = 0.85, 0.97
)

// vector has one element for each virtual coil, and pair has one vector for each set.
type (
	vector [maxCoils]complex128
	pair   [device.Sets]vector
)

// nodeSolver finds the two eigenvectors with the smallest eigenvalues of a node's null-space matrix,
// which are ESPIRiT's with the largest. Inverse iteration gains a factor of the eigenvalues' ratio at each
// step, and the smallest is nearly zero, so it is far quicker than power iteration on ESPIRiT's matrix.
type nodeSolver struct {
	coils  int
	lower  [maxCoils]vector  // the Cholesky factor, below its diagonal
	pivots [maxCoils]float64 // the reciprocals of its diagonal
}

// first returns the answer for a node that has no solved neighbour.
func (s *nodeSolver) first(null []complex64) (p pair) {
	const steps = 20
	for i := range s.coils {
		p[0][i], p[1][i] = cmplx.Rect(1/float64(1+i), float64(i*i)), cmplx.Rect(1, float64(-i))
	}
	s.factor(null)
	for range steps {
		s.iterate(&p)
	}
	return p
}

// step moves p from a neighbour's answer to that of a node, and returns ESPIRiT's second eigenvalue there.
func (s *nodeSolver) step(p *pair, null, wrap []complex64) (second float64) {
	if s.coils == 1 {
		return 0
	}
	before := p[0]
	s.factor(null)
	for range iterations {
		s.iterate(p)
	}

	// Diagonalise within the pair's span.
	image := s.apply(null, &p[1])
	cross := s.dot(&p[0], &image)
	if size := cmplx.Abs(cross); size > 0 {
		sin, cos := math.Sincos(math.Atan2(2*size, real(s.dot(&p[1], &image))-s.form(null, &p[0])) / 2)
		s.turn(p, complex(cos, 0), cmplx.Conj(cross)*complex(-sin/size, 0))
	}
	second = 1 - s.form(wrap, &p[1])

	// Where both eigenvalues are near 1, their order means nothing and they may cross.
	if follow := min((second-followFrom)/(followAt-followFrom), 1); follow > 0 {
		a, b := s.dot(&p[0], &before), s.dot(&p[1], &before)*complex(follow, 0)
		if size := math.Sqrt(power(a) + power(b)); size > 0 {
			s.turn(p, times(a, 1/size), times(b, 1/size))
		}
	}
	return second
}

// factor takes the Cholesky factor of null + shift I.
func (s *nodeSolver) factor(null []complex64) {
	for i := range s.coils {
		row, from := s.lower[i][:i], null[i*s.coils:][:i+1]
		rest := float64(real(from[i])) + shift
		for j := range row {
			sum := complex128(from[j])
			for k, v := range s.lower[j][:j] {
				sum -= row[k] * cmplx.Conj(v)
			}
			row[j] = times(sum, s.pivots[j])
			rest -= power(row[j])
		}
		s.pivots[i] = 1 / math.Sqrt(max(rest, shift))
	}
}

// iterate applies the inverse to both vectors and makes them orthonormal.
func (s *nodeSolver) iterate(p *pair) {
	u, v := &p[0], &p[1]
	for i := range s.coils {
		a, b := u[i], v[i]
		for k, l := range s.lower[i][:i] {
			a -= l * u[k]
			b -= l * v[k]
		}
		u[i], v[i] = times(a, s.pivots[i]), times(b, s.pivots[i])
	}
	for i := s.coils - 1; i >= 0; i-- {
		a, b := times(u[i], s.pivots[i]), times(v[i], s.pivots[i])
		u[i], v[i] = a, b
		for k, l := range s.lower[i][:i] {
			u[k] -= cmplx.Conj(l) * a
			v[k] -= cmplx.Conj(l) * b
		}
	}
	s.normalise(u)
	overlap := s.dot(u, v)
	for i, x := range u[:s.coils] {
		v[i] -= overlap * x
	}
	s.normalise(v)
}

// turn makes a p[0] + b p[1] the first vector, and keeps the second orthogonal. |a|² + |b|² is 1.
func (s *nodeSolver) turn(p *pair, a, b complex128) {
	for i := range s.coils {
		u, v := p[0][i], p[1][i]
		p[0][i], p[1][i] = a*u+b*v, cmplx.Conj(a)*v-cmplx.Conj(b)*u
	}
}

// apply returns matrix v.
func (s *nodeSolver) apply(matrix []complex64, v *vector) (out vector) {
	for i := range s.coils {
		var sum complex128
		for j, m := range matrix[i*s.coils:][:s.coils] {
			sum += complex128(m) * v[j]
		}
		out[i] = sum
	}
	return out
}

// form returns vᴴ matrix v for a Hermitian matrix.
func (s *nodeSolver) form(matrix []complex64, v *vector) (total float64) {
	for i, x := range v[:s.coils] {
		row := matrix[i*s.coils:][:i+1]
		var sum complex128
		for j, m := range row[:i] {
			sum += complex128(m) * v[j]
		}
		total += 2*(real(x)*real(sum)+imag(x)*imag(sum)) + float64(real(row[i]))*power(x)
	}
	return total
}

// dot returns uᴴv.
func (s *nodeSolver) dot(u, v *vector) (sum complex128) {
	for i, x := range u[:s.coils] {
		sum += cmplx.Conj(x) * v[i]
	}
	return sum
}

// normalise scales v to unit length, unless it is zero.
func (s *nodeSolver) normalise(v *vector) {
	if length := math.Sqrt(real(s.dot(v, v))); length > 0 {
		for i, x := range v[:s.coils] {
			v[i] = times(x, 1/length)
		}
	}
}

func power(v complex128) float64 { return real(v)*real(v) + imag(v)*imag(v) }

func times(v complex128, f float64) complex128 { return complex(real(v)*f, imag(v)*f) }
