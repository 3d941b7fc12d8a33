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
	errors          []float64 // of the latest draw
	pixels, regions pairs
	// single is the first draw's squared error inside the anatomy.
	single float64
	// first holds the sums of the first pair alone.
	first pairs
}

// NewDraws returns an empty set of draws.
func (r *Reference) NewDraws() *Draws {
	return &Draws{reference: r, errors: make([]float64, len(r.pixels)),
		pixels: make(pairs, len(r.pixels)), regions: make(pairs, len(r.regions.corners))}
}

// Add counts the next draw.
func (d *Draws) Add(draw []float32) {
	d.reference.subtractFrom(d.errors, draw)
	if d.count == 0 {
		d.single = d.reference.sumInside(squares(d.errors))
	}
	d.pixels.add(d.errors, d.count)
	d.regions.add(d.reference.regions.means(d.errors), d.count)
	if d.count++; d.count == 2 {
		d.first = slices.Clone(d.pixels)
	}
}

// Average returns the plain average of the draws so far.
func (d *Draws) Average() []float32 {
	average := make([]float32, len(d.pixels))
	for i, p := range d.pixels {
		average[i] = float32(float64(d.reference.pixels[i]) + (2*p.sum+p.waiting)/float64(d.count))
	}
	return average
}

// pairs holds each value's sums over whole pairs, of their mean, of its square and of the square of half
// their difference. waiting is the first of an unfinished pair, or zero.
type pairs []struct{ sum, squares, differences, waiting float64 }

func (ps pairs) add(values []float64, draw int) {
	for i, v := range values {
		if p := &ps[i]; draw%2 == 0 {
			p.waiting = v
		} else {
			mean := (v + p.waiting) / 2
			p.sum, p.squares, p.differences, p.waiting = p.sum+mean, p.squares+mean*mean, p.differences+square(v-mean), 0
		}
	}
}

// variances estimates from count draws, without bias, even times the variance of a pair's mean plus odd
// times that of half its difference.
func (ps pairs) variances(count int, even, odd float64) []float64 {
	n, variances := float64(count/2), make([]float64, len(ps))
	even, odd = even/(n-1), odd/n
	for i, p := range ps {
		variances[i] = even*max(0, p.squares-p.sum*p.sum/n) + odd*p.differences
	}
	return variances
}

// Exact stands for a number of draws so large that their average is the posterior's mean.
const Exact = math.MaxInt32 - 1

// weights gives the squared error expected of an average of m draws, in the terms of variances.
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
	r := d.reference
	even, odd := weights(m)
	errors := make([]float64, len(image))
	r.subtractFrom(errors, image)
	miss := squares(errors)
	ofMeans, ofDifferences := r.sumInside(d.pixels.variances(d.count, 1, 0)), r.sumInside(d.pixels.variances(d.count, 0, 1))
	total := even*ofMeans + odd*ofDifferences

	expected, freedom := d.pixels.variances(d.count, even, odd), Known
	n, differences := float64(d.count/2), float64(d.count/2)
	if m == 1 { // A lone draw's distance from its twin is part of its error, and would flatter its interval.
		differences--
		for i, p := range d.pixels {
			expected[i] = max(0, expected[i]+odd*((p.differences-d.first[i].differences)/differences-p.differences/n))
		}
	}
	if uncertainty == nil && total > 0 { // Satterthwaite's rule
		freedom = 1 / (square(even*ofMeans/total)/(n-1) + square(odd*ofDifferences/total)/differences)
	}
	for i, u := range uncertainty {
		expected[i] = square(float64(u))
	}
	s := r.coverage(miss, expected, freedom)
	s[PixelRatio] = Score{Sum: r.sumInside(expected), Over: r.sumInside(miss)}
	s[RegionRatio] = Score{Sum: floats.Sum(d.regions.variances(d.count, even, odd)), Over: floats.Sum(squares(r.regions.means(errors)))}
	s[Gain] = Score{d.single, r.sumInside(miss), true}
	s[GainTheory] = Score{2 * (ofMeans + ofDifferences), total, true}
	if rank := spearman(r.tiles.means(expected), r.tiles.means(miss)); finite(rank) {
		weight := float64(len(r.tiles.corners))
		s[Rank] = Score{Sum: rank * weight, Over: weight}
	}
	return s
}
