package fft

import (
	"math"

	"snapmri/internal/lanes"
)

// recipe is a way to compute a transform: the padded size, the passes, and the rough number of cycles.
type recipe struct {
	size    int
	radices []int
	cost    float64
}

// cheapest chooses how to form the given number of lines from n points.
func cheapest(k *lanes.Kernels, n, lines int) recipe {
	best := recipe{cost: math.Inf(1)}
	// try goes through the falling sequences of radices that divide size. What is left is the size of a block.
	var try func(r recipe, block, largest int)
	try = func(r recipe, block, largest int) {
		if r.cost >= best.cost {
			return
		}
		if cost := r.cost + lastStage(k, n, lines, r.size, block); r.radices != nil && cost < best.cost {
			best = recipe{r.size, append([]int(nil), r.radices...), cost}
		}
		for radix := min(largest, block); radix > 1 || radix == 1 && r.radices == nil; radix-- {
			if cost := k.Butterflies[radix].Cost; cost > 0 && block%radix == 0 {
				if stride := block / radix; radix*min(stride&-stride, 64) > 384 {
					cost *= 2 // the points of a butterfly crowd into too few cache sets
				}
				try(recipe{r.size, append(r.radices, radix), r.cost + cost*float64(r.size)}, block/radix, radix)
			}
		}
	}
	try(recipe{size: n}, n, len(k.Butterflies)-1)
	for size := (n*2 + 2) / 3 * 2; size <= 2*n; size += 2 { // even, and at least 4n/3
		try(recipe{size: size}, size, len(k.Butterflies)-1)
	}
	return best
}

// lastStage is the cost of forming the lines from blocks of the given size.
func lastStage(k *lanes.Kernels, n, lines, size, block int) float64 {
	switch {
	case size == n:
		groups := max(size/block, lines/k.GroupLines)
		return float64(lines)*(0.5*float64(block)+3) + float64(groups)*(0.5*float64(block)+10)
	case block == 1:
		return 2*float64(lines*lanes.Taps) + 2.5*float64(size)
	}
	return math.Inf(1)
}
