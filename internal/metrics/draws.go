package metrics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// MinDraws is the least number of draws that shows their spread: two pairs.
const MinDraws = 4

// Draws gathers the spread of the draws of one slice, in memory that does not depend on their number.
//
// Draws 2k and 2k+1 may be correlated, as antithetic ones are, and the pairs are independent. Then half
// the sum and half the difference of a pair are uncorrelated. Their variances add up to that of a draw, and
// only the first is left in an average. Independent draws are the case in which the two are equal.
type Draws struct {
	reference       *Reference
	count           int
	pixels, regions pairs
	// single is the first draw's squared error inside the anatomy.
	single float64
	// first holds each pixel's differences after the first pair.
	first []float64
	// miss and expected are room for the errors of one image.
	miss, expected []float64
}

// NewDraws returns an empty set of draws.
func (r *Reference) NewDraws() *Draws {
	n := len(r.pixels)
	return &Draws{reference: r, pixels: newPairs(n), regions: newPairs(len(r.regions.corners)), miss: make([]float64, n), expected: make([]float64, n)}
}

// Add counts the next draw.
func (d *Draws) Add(draw []float32) {
	errors := d.miss
	if d.count%2 == 0 {
		errors = d.pixels.waiting
	}
	d.reference.subtractFrom(errors, draw)
	if d.count == 0 {
		d.single = d.reference.sumInside(floats.MulTo(d.miss, errors, errors))
	}
	if means := d.reference.regions.means(errors); d.count%2 == 0 {
		d.regions.waiting = means
	} else {
		d.pixels.finish(errors)
		d.regions.finish(means)
	}
	if d.count++; d.count == 2 {
		d.first = slices.Clone(d.pixels.differences)
	}
}

// Average returns the plain average of the draws so far.
func (d *Draws) Average() []float32 {
	average, share, unpaired := make([]float32, len(d.miss)), 1/float64(d.count), float64(d.count%2)
	for i, v := range d.reference.pixels {
		average[i] = float32(float64(v) + (2*d.pixels.sums[i]+unpaired*d.pixels.waiting[i])*share)
	}
	return average
}

// pairs holds each value's sums over whole pairs, of their mean, of its square and of the square of half
// their difference. waiting is the first of the latest pair.
type pairs struct{ sums, squares, differences, waiting []float64 }

func newPairs(n int) pairs {
	return pairs{make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)}
}

// finish adds the pair of waiting and second.
func (p *pairs) finish(second []float64) {
	n := len(second)
	sums, squares, differences, waiting := p.sums[:n], p.squares[:n], p.differences[:n], p.waiting[:n]
	for i, v := range second {
		mean := (v + waiting[i]) / 2
		sums[i] += mean
		squares[i] += mean * mean
		differences[i] += square(v - mean)
	}
}

// variances estimates from n pairs, without bias, the variance of value i's mean and that of half its difference.
func (p *pairs) variances(i int, n float64) (ofMean, ofDifference float64) {
	return max(0, p.squares[i]*n-square(p.sums[i])) / (n * (n - 1)), p.differences[i] / n
}

// Exact stands for a number of draws so large that their average is the posterior's mean.
const Exact = math.MaxInt32 - 1

// weights gives the squared error expected of an average of m draws, as factors on a pair's two variances.
// The truth adds the variance of one draw to that of the average.
func weights(m int) (even, odd float64) {
	n, unpaired := float64(m), float64(m%2)
	return 1 + (2*n-unpaired)/(n*n), 1 + unpaired/(n*n)
}

// Trust says how well the draws describe the error of image, which is the average of m of them.
// It needs at least MinDraws draws, whatever m is.
//
// uncertainty is the root-mean-square error that the image comes with. If it is nil, that of each pixel
// is estimated from the draws, and the intervals are Student's.
func (d *Draws) Trust(image, uncertainty []float32, m int) Scores {
	r, n := d.reference, float64(d.count/2)
	even, odd := weights(m)
	miss, expected := d.miss, d.expected
	r.subtractFrom(miss, image)
	var region Score
	for i, mean := range r.regions.means(miss) {
		ofMean, ofDifference := d.regions.variances(i, n)
		region.Sum, region.Over = region.Sum+even*ofMean+odd*ofDifference, region.Over+mean*mean
	}
	floats.Mul(miss, miss)

	differences := n
	if m == 1 { // A lone draw's distance from its twin is part of its error, and would flatter its interval.
		differences--
	}
	var ofMeans, ofDifferences float64
	for i, in := range r.inside {
		if !in {
			continue
		}
		ofMean, ofDifference := d.pixels.variances(i, n)
		if m == 1 {
			ofDifference = (d.pixels.differences[i] - d.first[i]) / differences
		}
		ofMeans, ofDifferences, expected[i] = ofMeans+ofMean, ofDifferences+ofDifference, even*ofMean+odd*ofDifference
	}
	total, freedom := even*ofMeans+odd*ofDifferences, Known
	if uncertainty == nil && total > 0 { // Satterthwaite's rule
		freedom = 1 / (square(even*ofMeans/total)/(n-1) + square(odd*ofDifferences/total)/differences)
	}
	for i, u := range uncertainty {
		expected[i] = square(float64(u))
	}
	s, actual := r.coverage(miss, expected, freedom), r.sumInside(miss)
	s[PixelRatio], s[RegionRatio] = Score{Sum: r.sumInside(expected), Over: actual}, region
	s[Gain] = Score{d.single, actual, true}
	s[GainTheory] = Score{2 * (ofMeans + ofDifferences), total, true}
	if rank := spearman(r.tiles.means(expected), r.tiles.means(miss)); finite(rank) {
		weight := float64(len(r.tiles.corners))
		s[Rank] = Score{Sum: rank * weight, Over: weight}
	}
	return s
}
