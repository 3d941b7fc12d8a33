package sim

import (
	"math"
	"math/rand/v2"
	"strconv"

	"snapmri/sense"
)

// Mask returns a random pattern of cols columns, of any kind that users bring: fastMRI's from x2 to x10,
// mostly x4 and x8, and scanners' own, some with partial Fourier.
func Mask(random *rand.Rand, cols int) ([]bool, error) {
	d := dice{random}
	kind := pick(d, "random", "random", "random", "equispaced_fraction", "equispaced_fraction", "equispaced")
	accel := pick(d, 4, 4, 4, 8, 8, 8, d.scale(2, 10), d.scale(3, 11))
	centre := int(math.Round(float64(cols) * 0.32 / accel * pick(d, 1, 1, 1, d.scale(0.7, 1.6))))
	switch {
	case d.chance(0.1):
		kind, accel, centre = "equispaced", pick(d, 2.0, 2, 3, 3, 4, 4, 6), min(cols/3, 16+d.IntN(33))
	case d.chance(0.01):
		kind, accel, centre = "random", d.between(1, 2), cols/5
	}
	if centre = max(centre, 6); kind != "equispaced" {
		accel = max(1, min(accel, float64(cols)/float64(centre+4)))
	}
	mask, err := sense.Mask(kind, strconv.FormatUint(d.Uint64(), 36), cols, accel, centre)
	if err == nil && d.chance(0.05+0.4/(accel*accel*accel)) {
		missing := int(float64(cols) * d.between(0.1, 0.35))
		clear(pick(d, mask[:missing], mask[cols-missing:]))
	}
	return mask, err
}
