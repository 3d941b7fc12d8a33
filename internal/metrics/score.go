// Package metrics scores an image, and its uncertainty, against a fully sampled reference.
//
// Images hold their pixels at row*width + col. Every figure is a quotient of two sums, so a volume is
// scored a slice at a time.
package metrics

import "math"

// Score is the figure Sum / Over.
type Score struct {
	Sum, Over float64
	// Decibels asks for 10 log₁₀ of the quotient.
	Decibels bool
}

// Value is not finite where the figure does not exist, as in an image without anatomy.
func (s Score) Value() float64 {
	if s.Decibels {
		return 10 * math.Log10(s.Sum/s.Over)
	}
	return s.Sum / s.Over
}

// Mean returns the score of one value that is averaged with others. One that is not finite does not count.
func Mean(value float64) Score {
	if !finite(value) {
		return Score{}
	}
	return Score{Sum: value, Over: 1}
}

// Scores holds figures by name.
type Scores map[string]Score

// The names of the figures. InAnatomy follows the first three where they are taken inside the anatomy.
const (
	PSNR        = "psnr"
	SSIM        = "ssim"
	NMSE        = "nmse"
	InAnatomy   = "_anatomy"
	PixelRatio  = "ratio_pixel"
	RegionRatio = "ratio_region"
	Rank        = "rank"
	Gain        = "gain"
	GainTheory  = "gain_theory"
)

// Add pools the scores of another slice with s.
func (s Scores) Add(other Scores) {
	for name, o := range other {
		s[name] = Score{s[name].Sum + o.Sum, s[name].Over + o.Over, o.Decibels}
	}
}

// Values returns the figures that exist.
func (s Scores) Values() map[string]float64 {
	values := map[string]float64{}
	for name, score := range s {
		if v := score.Value(); finite(v) {
			values[name] = v
		}
	}
	return values
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
