package calibrate

import (
	"math"

	"snapmri/internal/metrics"
	"snapmri/recon"
)

// A histogram spans the factors from 2^-octaves to 2^octaves.
const (
	octaves   = 6
	perOctave = 32
	// one is the last bin that a factor of 1 covers.
	one = octaves * perOctave
)

// histogram counts the pixels of the anatomy by the factor on their uncertainty that brings the reference
// inside their interval. Bin b > 0 needs up to 2^(b/perOctave - octaves). Bin 0 is covered by any factor, as the
// uncertainty never falls below the thermal noise, and the last by none.
type histogram [2*one + 2]float64

// add counts an image whose intervals are halfWidth times the uncertainty to either side.
func (h *histogram) add(r *recon.Result, reference []float32, halfWidth float64) {
	for i, inside := range metrics.Anatomy(reference, r.Width) {
		if !inside {
			continue
		}
		bin, needed := 0.0, math.Abs(float64(r.Image[i])-float64(reference[i]))/halfWidth
		if needed > r.Noise {
			bin = min(max(math.Ceil(perOctave*math.Log2(needed/float64(r.Uncertainty[i])))+one, 1), 2*one+1)
		}
		h[int(bin)]++
	}
}

// addScaled adds weight times another histogram.
func (h *histogram) addScaled(weight float64, other *histogram) {
	for b, v := range other {
		h[b] += weight * v
	}
}

func (h *histogram) total() (total float64) {
	for _, v := range h {
		total += v
	}
	return total
}

// coverage returns the share of the pixels that a factor covers.
func (h *histogram) coverage(factor float64) float64 {
	position := min(max(perOctave*math.Log2(factor)+one, 0), 2*one)
	covered := 0.0
	for b, v := range h {
		covered += v * min(max(position+1-float64(b), 0), 1)
	}
	return covered / h.total()
}

// factor returns the one that covers a share of the pixels. It is 1 where the thermal noise alone covers more.
func (h *histogram) factor(share float64) float64 {
	left := share*h.total() - h[0]
	if left <= 0 {
		return 1
	}
	for b := 1; b <= 2*one; b++ {
		if left <= h[b] {
			return math.Exp2((float64(b-1-one) + left/h[b]) / perOctave)
		}
		left -= h[b]
	}
	return math.Exp2(octaves)
}
