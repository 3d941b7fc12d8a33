package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// noisyDisc returns a disc of 100 with a dark hole, on a background of 3.
func noisyDisc() []float32 {
	pixels := make([]float32, 80*100)
	for i := range pixels {
		pixels[i] = 3
		if r := math.Hypot(float64(i/100-40), float64(i%100-50)); r > 6 && r < 30 {
			pixels[i] = 100
		}
	}
	return pixels
}

func TestAnatomyLosesItsAirButNotItsDarkTissue(t *testing.T) {
	a := NewAnatomy(80, 100, noisyDisc())
	if air, hole, tissue := a.image.nearest(5, 5), a.image.nearest(40, 50), a.image.nearest(40, 70); air != 0 || hole <= 0 || math.Abs(float64(tissue-1)) > 0.01 {
		t.Errorf("air is %g, the hole %g and tissue %g", air, hole, tissue)
	}
	if math.Abs(a.size[0]-60) > 4 || math.Abs(a.centre[1]-50) > 1 {
		t.Errorf("the disc measures %v around %v", a.size, a.centre)
	}
	if NewAnatomy(80, 100, make([]float32, 8000)) != nil {
		t.Error("an empty image was taken")
	}
}

func TestScansAreSeededFiniteAndNearUnitBrightness(t *testing.T) {
	a := NewAnatomy(80, 100, noisyDisc())
	var levels []float32
	for seed := range uint64(30) {
		s := a.Scan(rand.New(rand.NewPCG(seed, 0)), 160)
		if seed < 2 && !slices.Equal(s.KSpace, a.Scan(rand.New(rand.NewPCG(seed, 0)), 160).KSpace) {
			t.Fatalf("seed %d gave two scans", seed)
		}
		image := plane{s.Height, s.Width, s.RootSumOfSquares()}
		if peak := slices.Max(image.values); !(peak > 0 && peak < 20) || s.Accel() != 1 {
			t.Fatalf("seed %d: the peak is %g at x%g", seed, peak, s.Accel())
		}
		levels = append(levels, image.quantile(0.99))
	}
	if slices.Sort(levels); levels[15] < 0.9 || levels[15] > 1.2 {
		t.Errorf("the median brightness is %g", levels[15])
	}
}

func TestEveryMaskHasACentre(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		cols := pick(dice{random}, Widths...)
		mask, err := Mask(random, cols)
		if err != nil || slices.Contains(mask[cols/2-2:cols/2+3], false) {
			t.Fatalf("%v: %v", mask, err)
		}
	}
}
