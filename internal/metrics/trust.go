package metrics

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// The sides of the blocks whose means give RegionRatio, and of those that Rank compares.
const (
	regionSide = 8
	tileSide   = 4
)

// Levels are the intervals whose coverage is measured, in percent.
var Levels = [...]int{10, 30, 50, 70, 80, 90, 95, 99}

// Coverage names the share of the anatomy that lies within the interval of a level.
func Coverage(level int) string { return "coverage_" + strconv.Itoa(level) }

// Known is the degrees of freedom of a standard deviation that is not an estimate.
const Known = math.MaxFloat64

// HalfWidth returns how many standard deviations to either side hold a share of a normal variable,
// where that deviation is an estimate with some degrees of freedom.
func HalfWidth(share, freedom float64) float64 {
	if freedom == Known {
		return math.Sqrt2 * math.Erfinv(share)
	}
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + share) / 2)
}

// coverage compares squared errors with the expected ones.
func (r *Reference) coverage(miss, expected []float64, freedom float64) Scores {
	var limits [len(Levels)]float64
	for k, level := range Levels {
		limits[k] = square(HalfWidth(float64(level)/100, freedom))
	}
	var covered [len(Levels)]int
	count := 0
	for i, in := range r.inside {
		if in {
			count++
			for k, limit := range &limits {
				covered[k] += index(miss[i] <= limit*expected[i])
			}
		}
	}
	s := Scores{}
	for k, level := range Levels {
		s[Coverage(level)] = Score{Sum: float64(covered[k]), Over: float64(count)}
	}
	return s
}

func (r *Reference) subtractFrom(errors []float64, image []float32) {
	for i, v := range r.pixels {
		errors[i] = float64(image[i]) - float64(v)
	}
}

func (r *Reference) sumInside(values []float64) (total float64) {
	for i, in := range r.inside {
		if in {
			total += values[i]
		}
	}
	return total
}

// spearman returns the correlation of the ranks.
func spearman(a, b []float64) float64 {
	if len(a) < 2 {
		return math.NaN()
	}
	return stat.Correlation(ranks(a), ranks(b), nil)
}

// ranks gives equal values the mean of their places.
func ranks(values []float64) []float64 {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(values[i], values[j]) })
	places := make([]float64, len(values))
	for first, end := 0, 1; first < len(order); end++ {
		if end == len(order) || values[order[end]] != values[order[first]] {
			for _, i := range order[first:end] {
				places[i] = float64(first+end-1) / 2
			}
			first = end
		}
	}
	return places
}
