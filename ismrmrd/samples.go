package ismrmrd

import "math"

// Sums over samples are taken in float64, where squares of any float32 neither overflow nor vanish.

func power(v complex64) float64 {
	re, im := float64(real(v)), float64(imag(v))
	return re*re + im*im
}

func energyOf(samples []complex64) (sum float64) {
	for _, v := range samples {
		sum += power(v)
	}
	return sum
}

// inner is the sum of a times the conjugate of b.
func inner(a, b []complex64) (sum complex128) {
	for i, v := range b[:len(a)] {
		sum += complex128(a[i]) * complex(float64(real(v)), -float64(imag(v)))
	}
	return sum
}

// finite tells whether a value that cannot be negative is a number.
func finite(v float64) bool { return v <= math.MaxFloat64 }
