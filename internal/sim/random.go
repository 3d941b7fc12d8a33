package sim

import (
	"math"
	"math/rand/v2"
)

// dice adds the distributions that the simulation uses to a generator.
type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// scale is uniform in the logarithm.
func (d dice) scale(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d dice) sign() float64 { return float64(2*d.IntN(2) - 1) }

// normal has unit variance in each real component.
func (d dice) normal() complex64 { return complex(float32(d.NormFloat64()), float32(d.NormFloat64())) }

// pick returns one of the options, all equally likely.
func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

// smooth returns a random field of about unit variance that changes over length pixels.
func (d dice) smooth(rows, cols int, length float64) plane {
	knots := newPlane(int(float64(rows)/length)+5, int(float64(cols)/length)+5)
	for i := range knots.values {
		knots.values[i] = float32(2 * d.NormFloat64())
	}
	return knots.spline(rows, cols, length, d.Float64(), d.Float64())
}

func turn(angle float64) complex64 {
	sin, cos := math.Sincos(angle)
	return complex(float32(cos), float32(sin))
}

// times is a b in float32 throughout, which the compiler's complex64 product is not.
func times(a, b complex64) complex64 {
	return complex(real(a)*real(b)-imag(a)*imag(b), real(a)*imag(b)+imag(a)*real(b))
}

func scaled(k float32, z complex64) complex64 { return complex(k*real(z), k*imag(z)) }
