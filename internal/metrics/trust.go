package metrics

import (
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
	errors, image = errors[:len(r.pixels)], image[:len(r.pixels)]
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

// ranks gives equal values the mean of their places. Values are not negative, so they are ordered as their
// bits are. The lowest bits make room for an index, which lets plain integers be sorted.
func ranks(values []float64) []float64 {
	const indexBits = 1<<24 - 1
	order := make([]uint64, len(values))
	for i, v := range values {
		order[i] = math.Float64bits(v)&^indexBits | uint64(i)
	}
	slices.Sort(order)
	places := make([]float64, len(values))
	for first, end := 0, 1; first < len(order); end++ {
		if end == len(order) || order[end]^order[first] > indexBits {
			for _, key := range order[first:end] {
				places[key&indexBits] = float64(first+end-1) / 2
			}
			first = end
		}
	}
	return places
}
