package metrics

import (
	"math"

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
	// first holds each pixel's differences after the first pair.
	first []float64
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
		d.single = d.reference.sumInside(floats.MulTo(make([]float64, len(draw)), d.errors, d.errors))
	}
	d.pixels.add(d.errors, d.count)
	d.regions.add(d.reference.regions.means(d.errors), d.count)
	if d.count++; d.count == 2 {
		d.first = make([]float64, len(d.pixels))
		for i, p := range d.pixels {
			d.first[i] = p.differences
		}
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

// pair holds one value's sums over whole pairs, of their mean, of its square and of the square of half
// their difference. waiting is the first of an unfinished pair, or zero.
type pair struct{ sum, squares, differences, waiting float64 }

type pairs []pair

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

// variances estimates from n pairs, without bias, the variance of their mean and that of half their difference.
func (p *pair) variances(n float64) (ofMean, ofDifference float64) {
	return max(0, p.squares-p.sum*p.sum*(1/n)) * (1 / (n - 1)), p.differences * (1 / n)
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
	miss, expected := make([]float64, len(image)), make([]float64, len(image))
	r.subtractFrom(miss, image)
	var region Score
	for i, mean := range r.regions.means(miss) {
		ofMean, ofDifference := d.regions[i].variances(n)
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
		ofMean, ofDifference := d.pixels[i].variances(n)
		if m == 1 {
			ofDifference = (d.pixels[i].differences - d.first[i]) / differences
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
