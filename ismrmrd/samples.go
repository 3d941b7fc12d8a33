package ismrmrd

import (
	"math"
	"slices"
)

// Sums over samples are taken in float64, where squares of any float32 neither overflow nor vanish.

// inner is the sum of a times the conjugate of b.
func inner(a, b []complex64) (sum complex128) {
	for i, v := range b[:len(a)] {
		sum += complex128(a[i]) * complex(float64(real(v)), -float64(imag(v)))
	}
	return sum
}

// finite tells whether a value that cannot be negative is a number.
func finite(v float64) bool { return v <= math.MaxFloat64 }

// columnPeaks returns the largest absolute component in each column, or an error if one is not finite.
func columnPeaks(samples []complex64, cols int) ([]float64, error) {
	// Without their signs, floats sort like their bits, with infinity and NaN on top.
	const magnitude = 1<<31 - 1
	bits := make([]uint32, cols)
	for row := range slices.Chunk(samples, cols) {
		for col, v := range row[:len(bits)] {
			bits[col] = max(bits[col], math.Float32bits(real(v))&magnitude, math.Float32bits(imag(v))&magnitude)
		}
	}
	peaks := make([]float64, cols)
	for col := range peaks {
		if peaks[col] = float64(math.Float32frombits(bits[col])); !finite(peaks[col]) {
			return nil, errNotFinite
		}
	}
	return peaks, nil
}
