package phantom

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"
)

func TestImageAndNoiseAreAsStated(t *testing.T) {
	o := Options{Height: 65, Width: 48, Slices: 2, Coils: 3, Oversampling: 2}
	clean, want := o.Slice(1), o.image(1)
	for i, got := range clean.RootSumOfSquares() {
		if math.Abs(float64(got)/Brightness-cmplx.Abs(want[i])) > 1e-4 {
			t.Fatalf("pixel %d = %g, want %g", i, got/Brightness, cmplx.Abs(want[i]))
		}
	}
	o.Noise = 0.05
	noisy, power := o.Slice(1), 0.0
	for i, v := range noisy.KSpace {
		power += math.Pow(cmplx.Abs(complex128(v-clean.KSpace[i])), 2)
	}
	if sigma := math.Sqrt(power/float64(2*len(noisy.KSpace))) / Brightness; math.Abs(sigma/o.Noise-1) > 0.02 {
		t.Errorf("noise = %g, want %g", sigma, o.Noise)
	}
	if !slices.Equal(o.Slice(1).KSpace, noisy.KSpace) {
		t.Error("equal options gave different data")
	}
	o.Seed++
	if slices.Equal(o.image(1), want) {
		t.Error("the seed does not change the head")
	}
}

func BenchmarkSlice(b *testing.B) {
	for b.Loop() {
		Default().Slice(0)
	}
}
