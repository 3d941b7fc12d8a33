package sense

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	"gonum.org/v1/gonum/mathext/prng"
)

// MaskKinds lists the patterns that Mask knows.
var MaskKinds = []string{"random", "equispaced", "equispaced_fraction"}

// DefaultMask returns the kind of mask that fastMRI uses for a file with this acquisition attribute.
func DefaultMask(acquisition string) string {
	if strings.HasPrefix(acquisition, "AX") {
		return "equispaced_fraction"
	}
	return "random"
}

// Mask tells which of cols columns fastMRI keeps when it undersamples by accel the file whose base
// name, extension included, is name. The centreLines columns in the middle are all kept; zero asks
// for fastMRI's share of 0.32/accel.
func Mask(kind, name string, cols int, accel float64, centreLines int) ([]bool, error) {
	n := float64(cols)
	if !(accel >= 1 && accel <= n) {
		return nil, fmt.Errorf("an acceleration of %g does not fit %d lines; choose one from 1 to %d", accel, cols, cols)
	}
	if centreLines == 0 {
		centreLines = int(math.RoundToEven(n * (0.32 / accel)))
	}
	centre := float64(centreLines)
	if centreLines < 0 || centreLines > cols || kind != "equispaced" && centre*accel > n {
		return nil, fmt.Errorf("a centre of %d lines does not fit x%g of %d lines; lower --center-lines or --accel", centreLines, accel, cols)
	}
	mask := make([]bool, cols)
	random := newNumPyRandom(name)
	// spread keeps every step-th column below end, from a random offset.
	spread := func(step, end float64) {
		offset := float64(random.below(uint32(math.RoundToEven(step))))
		delta := offset + step - offset // rounded as numpy.arange rounds it
		for k := range int(math.Ceil((end - offset) / step)) {
			mask[min(cols-1, int(math.RoundToEven(offset+float64(float64(k)*delta))))] = true
		}
	}
	switch kind {
	case "random":
		for col := range mask {
			mask[col] = random.uniform() < (n/accel-centre)/(n-centre)
		}
	case "equispaced":
		spread(accel, n)
	case "equispaced_fraction":
		if accel == 1 {
			spread(1, n) // the pattern below never reaches the last column
		} else if centre*accel < n {
			spread(accel*(centre-n)/(centre*accel-n), n-1)
		}
	default:
		return nil, fmt.Errorf("unknown mask %q; choose one of %s", kind, strings.Join(MaskKinds, ", "))
	}
	for i := range centreLines {
		mask[(cols-centreLines+1)/2+i] = true
	}
	return mask, nil
}

// numPyRandom draws what numpy.random.RandomState draws.
type numPyRandom struct{ *prng.MT19937 }

// newNumPyRandom seeds the generator with the code points of name.
func newNumPyRandom(name string) numPyRandom {
	var keys []uint32
	for _, r := range name {
		keys = append(keys, uint32(r))
	}
	random := numPyRandom{prng.NewMT19937()}
	if len(keys) > 0 {
		random.SeedFromKeys(keys)
	}
	return random
}

func (r numPyRandom) uniform() float64 {
	high, low := r.Uint32()>>5, r.Uint32()>>6
	return (float64(high)*(1<<26) + float64(low)) / (1 << 53)
}

func (r numPyRandom) below(n uint32) uint32 {
	for {
		if value := r.Uint32() & (1<<bits.Len32(n-1) - 1); value < n {
			return value
		}
	}
}
