package phantom

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
)

// ellipse is a structure inside the brain. Its size is that in the middle slice.
type ellipse struct {
	x, y, width, height, tilt float64
	// value is its brightness, and phase what it adds to the phase, in radians.
	value, phase float64
}

// structures returns the deep nuclei, the ventricles, and lesions and veins of a few pixels.
func structures(random *rand.Rand) (all []ellipse) {
	for _, side := range []float64{-1, 1} {
		all = append(all,
			ellipse{side * 0.27, 0.05, 0.06, 0.15, side * -0.3, 0.43, 0.25},
			ellipse{side * 0.12, -0.13, 0.08, 0.12, side * 0.2, 0.47, 0},
			ellipse{side * 0.08, 0.21, 0.04, 0.16, side * -0.4, 1, 0},
			ellipse{side * 0.19, -0.33, 0.035, 0.13, side * 0.5, 1, 0})
	}
	all = append(all, ellipse{0, -0.05, 0.012, 0.11, 0, 1, 0})
	for i := range 14 {
		at := cmplx.Rect(0.3+0.25*random.Float64(), 2*math.Pi*random.Float64())
		size := 0.006 + 0.002*float64(i)
		if i%2 == 0 {
			all = append(all, ellipse{0.8 * real(at), imag(at), size, size, 0, 0.6 + 0.3*random.Float64(), 0})
		} else {
			all = append(all, ellipse{0.8 * real(at), imag(at), 3 * size, 0.006, cmplx.Phase(at), 0.1, 1})
		}
	}
	return all
}

// field returns a random field of unit variance over a slice at height z: a sum of plane waves of
// about the given number of cycles across the image.
func (o Options) field(random *rand.Rand, cycles, z float64) []float64 {
	const waves = 24
	values, across := make([]float64, o.Height*o.Width), make([]complex128, o.Width)
	for range waves {
		k := cmplx.Rect(math.Pi*cycles*(0.7+0.6*random.Float64()), 2*math.Pi*random.Float64())
		start := 2*math.Pi*random.Float64() + cycles*z*random.NormFloat64()
		for col := range across {
			across[col] = cmplx.Rect(math.Sqrt(2.0/waves), start+real(k)*coordinate(col, o.Width))
		}
		for row := range o.Height {
			down := cmplx.Rect(1, imag(k)*coordinate(row, o.Height))
			for col, wave := range across {
				values[row*o.Width+col] += real(wave * down)
			}
		}
	}
	return values
}

// image returns slice i of a head with T2 contrast, at row*Width + col. The face is in the last
// rows, as in fastMRI.
func (o Options) image(i int) []complex128 {
	z := 0.6 * coordinate(i, o.Slices) * min(1, float64(o.Slices)/16)
	random := rand.New(rand.NewPCG(o.Seed, 0))
	folds, grain := o.field(random, 13, z), o.field(random, float64(min(o.Height, o.Width))/6, z)
	outline, drift := o.field(random, 2, z), o.field(random, 0.7, z)
	inner := structures(random)
	turns := make([]complex128, len(inner))
	for j, e := range inner {
		turns[j] = cmplx.Rect(1, -e.tilt)
	}
	shrink := math.Sqrt(1 - z*z)
	pixel := 2 / float64(min(o.Height, o.Width)) / shrink
	// cover is the share of a pixel that lies within an edge, given its depth inside it.
	cover := func(depth float64) float64 { return min(1, max(0, 0.5+depth/(1.5*pixel))) }

	image := make([]complex128, o.Height*o.Width)
	for at := range image {
		x, y := coordinate(at%o.Width, o.Width)/shrink, coordinate(at/o.Width, o.Height)/shrink
		depth := 0.8*(1-math.Hypot(x/(0.74-0.05*y), y/0.9)) + 0.005*outline[at]
		if cover(depth) == 0 {
			continue
		}
		value, phase := 0.0, 0.7*drift[at]
		paint := func(share, tissue float64) { value += share * (tissue - value) }
		paint(cover(depth), 0.4)                                    // skin
		paint(cover(depth-0.012), 0.8)                              // fat
		paint(cover(depth-0.04), 0.06)                              // skull
		paint(cover(depth-0.058)-cover(depth-0.07), 0.3)            // marrow
		paint(cover(depth-0.09), 0.95)                              // fluid
		phase += 0.8 * (cover(depth-0.012) - cover(depth-0.04))     // fat is off resonance
		phase += 2 * math.Exp(-(x*x+(y-0.72)*(y-0.72))/(0.15*0.15)) // air in the sinus
		// The brain's surface is nearest at the skull, a sulcus or the midline; both close with depth.
		sulcus := math.Abs(folds[at])/35 - 0.004 + 0.3*max(0, depth-0.22)
		midline := math.Abs(x+0.004*folds[at]) - 0.006 + max(0, 0.4-math.Abs(y))
		surface := min(depth-0.102, sulcus, midline)
		paint(cover(surface), 0.56)       // grey matter
		paint(cover(surface-0.017), 0.36) // white matter
		for j, e := range inner {
			if reach := max(e.width, e.height) + pixel; math.Abs(x-e.x) < reach && math.Abs(y-e.y) < reach {
				d := complex(x-e.x, y-e.y) * turns[j]
				share := cover(min(e.width, e.height) * (1 - math.Hypot(real(d)/e.width, imag(d)/e.height)/(1-z*z)))
				paint(share, e.value)
				phase += share * e.phase
			}
		}
		image[at] = cmplx.Rect(value*(1+0.025*grain[at]), phase)
	}
	return image
}
