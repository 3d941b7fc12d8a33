package fft

import (
	"math"

	"snapmri/internal/lanes"
)

// planStencils prepares a non-uniform FFT with a Kaiser-Bessel window (Beatty, Nishimura and Pauly,
// "Rapid gridding reconstruction with a minimal oversampling ratio", 2005). With ten taps and a third
// of padding, the window errs about as much as float32 does. Point i of the spectrum has the frequency order[i].
func (p *Plan) planStencils(n int, frequencies, order []int) {
	ratio := float64(p.Size) / float64(n)
	beta := math.Pi * math.Sqrt(square(lanes.Taps*(1-0.5/ratio))-0.8)
	// spectrum is the window's continuous transform, at a distance from the signal's centre.
	spectrum := func(distance int) float64 {
		z := math.Sqrt(square(beta) - square(math.Pi*lanes.Taps*float64(distance)/float64(p.Size)))
		return lanes.Taps * math.Sinh(z) / z
	}
	peak := spectrum(0)
	p.taper = make([]float32, n)
	for i := range p.taper {
		p.taper[i] = float32(peak / spectrum(i-n/2))
	}
	point := make([]int32, p.Size)
	for i, f := range order {
		point[f] = int32(i)
	}
	p.stencils = make([]lanes.Stencil, len(frequencies))
	for i, f := range frequencies {
		centre := float64((f+n)*p.Size) / float64(n)
		for t := range lanes.Taps {
			j := int(centre) - lanes.Taps/2 + 1 + t
			weight := besselI0(square(beta)*(1-square(2*(float64(j)-centre)/lanes.Taps))) / (peak * math.Sqrt(float64(n)))
			if j%2 != 0 { // the signal's centre is at Size/2
				weight = -weight
			}
			p.stencils[i][t].Point, p.stencils[i][t].Weight = point[(j+lanes.Taps*p.Size)%p.Size], float32(weight)
		}
	}
}

func square(x float64) float64 { return x * x }

// besselI0 returns I₀(x), given x², by its power series.
func besselI0(xx float64) float64 {
	sum := 0.0
	for k, term := 1.0, 1.0; term > 1e-12*sum; k++ {
		sum += term
		term *= xx / (4 * k * k)
	}
	return sum
}
