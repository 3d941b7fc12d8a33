package picture

import "math"

// ScaleTop is the uncertainty at the top of the colour scale, as a share of the tissue's
// intensity. It never adapts to the map, so that a worse scan looks worse.
const ScaleTop = 0.25

// Levels are the intensities that set how a volume is shown. All are positive.
type Levels struct {
	// Air is the intensity up to which a pixel counts as background.
	Air float32
	// Tissue is the typical intensity of tissue: among the pixels brighter than the volume's
	// mean, half the signal comes from darker ones.
	Tissue float32
	// White is the top of the grey window: the 99th percentile of those pixels, and at least
	// 1.5 times Tissue, so that a scan of little contrast does not glare.
	White float32
}

// Top is the uncertainty at the top of the colour scale.
func (l Levels) Top() float32 { return ScaleTop * l.Tissue }

// Share is the mean uncertainty over the pixels that may be tissue, or over all of an image that
// has none, as a share of the tissue's intensity.
func (l Levels) Share(image, uncertainty []float32) float64 {
	var all, tissue, count float64
	for i, u := range uncertainty {
		all += float64(u)
		if image[i]+u > l.Air {
			tissue += float64(u)
			count++
		}
	}
	if count == 0 {
		tissue, count = all, float64(len(image))
	}
	return tissue / count / float64(l.Tissue)
}

// binShift keeps a float's exponent and 7 bits of its fraction, for bins at most 0.8% wide.
const binShift = 16

// Histogram gathers a volume's intensities, at any scale, in fixed memory. Its zero value is empty.
type Histogram struct{ counts [1 << (31 - binShift)]int64 }

// Add counts finite magnitudes.
func (h *Histogram) Add(values []float32) {
	for _, v := range values {
		h.counts[math.Float32bits(v)>>binShift%uint32(len(h.counts))]++
	}
}

// Levels returns the levels of all that was added. A volume of zeros gets levels of 1.
func (h *Histogram) Levels() Levels {
	one := func(float64) float64 { return 1 }
	signal := func(v float64) float64 { return v }
	if h.sum(1, signal) == 0 {
		return Levels{Air: 1, Tissue: 1, White: 1}
	}
	mean := float32(h.sum(1, signal) / h.sum(0, one))
	bright := max(1, int(math.Float32bits(mean)>>binShift))
	tissue := h.quantile(bright, 0.5, signal)
	// The darkest pixels show the noise floor, unless the anatomy fills the image.
	air := min(max(2*h.quantile(1, 0.05, one), 0.1*tissue), 0.6*tissue)
	return Levels{Air: air, Tissue: tissue, White: max(h.quantile(bright, 0.99, one), 1.5*tissue)}
}

func centre(bin int) float32 { return math.Float32frombits(uint32(bin)<<binShift | 1<<(binShift-1)) }

// sum adds up weight(value) over the pixels from bin first on.
func (h *Histogram) sum(first int, weight func(float64) float64) (total float64) {
	for bin, n := range h.counts[first:] {
		if n > 0 {
			total += float64(n) * weight(float64(centre(first+bin)))
		}
	}
	return total
}

// quantile returns the value at which a share q of that sum is reached.
func (h *Histogram) quantile(first int, q float64, weight func(float64) float64) float32 {
	bin := first - 1
	for left := q * h.sum(first, weight); left > 0; {
		if bin++; h.counts[bin] > 0 {
			left -= float64(h.counts[bin]) * weight(float64(centre(bin)))
		}
	}
	return centre(bin)
}
