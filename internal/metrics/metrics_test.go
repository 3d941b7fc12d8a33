package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", name, got, want, tolerance)
	}
}

// ring returns slice z of the volume in testdata/expected.py, which prints the expected figures.
func ring(z int) (truth, image []float32) {
	for i := range 61 * 48 {
		y, x := i/48, i%48
		n := x*7919 + y*104729 + z*31
		grain, radius := float64(n*n%1009)/1009, math.Hypot(float64(x-22), float64(y-31))
		v := float32(float64((z+1)*index(radius > 9 && radius < float64(17+z)))*(1+0.3*math.Sin(float64(x)/2)) + 0.02*grain)
		truth, image = append(truth, v), append(image, float32(float64(0.97*v)+0.2*(grain-0.5)*(1+float64(y)/20)))
	}
	return Square(truth, 48), Square(image, 48)
}

func TestQualityMatchesScikitImage(t *testing.T) {
	brightest, _ := ring(2)
	// Scanners' units must not matter.
	for _, unit := range []float32{1, 0x1p-40} {
		volume := Scores{}
		for z, anatomy := range []float64{1129, 1257, 1363} {
			truth, image := ring(z)
			for i := range truth {
				truth[i], image[i] = unit*truth[i], unit*image[i]
			}
			r := NewReference(truth, 48, float64(unit*slices.Max(brightest)))
			near(t, "the anatomy's size", r.sumInside(slices.Repeat([]float64{1}, len(truth))), anatomy, 0)
			volume.Add(r.Quality(image))
		}
		for name, want := range map[string]float64{
			PSNR: 27.856749936122924, SSIM: 0.8182577895820639, NMSE: 0.015059754801057949,
			PSNR + InAnatomy: 27.60218557042689, SSIM + InAnatomy: 0.9155118220244282, NMSE + InAnatomy: 0.008661684012103566,
		} {
			near(t, name, volume[name].Value(), want, 1e-7*want)
		}
	}
}

func TestSpearmanMatchesSciPyWithTies(t *testing.T) {
	near(t, "the correlation", spearman([]float64{3, 1, 4, 1, 5, 9, 2, 6, 5}, []float64{2, 7, 1, 8, 2, 8, 1, 8, 3}), 0.22848223829083938, 1e-12)
}

// posterior returns a truth and 16 draws from one Gaussian, whose width grows along the rows. Within a pair
// the correlation is rho. The draws' spread is multiplied by scale.
func posterior(rho, scale float64) (r *Reference, draws [][]float32, width []float32) {
	const side = 256
	random := rand.New(rand.NewPCG(1, 2))
	truth := make([]float32, side*side)
	for i := range truth {
		width = append(width, 0.02+0.04*float32(i%side)/side)
		truth[i] = 1 + width[i]*float32(random.NormFloat64())
	}
	for range 8 {
		var a, b []float32
		for _, w := range width {
			x := random.NormFloat64()
			y := rho*x + math.Sqrt(1-rho*rho)*random.NormFloat64()
			a, b = append(a, 1+w*float32(scale*x)), append(b, 1+w*float32(scale*y))
		}
		draws = append(draws, a, b)
	}
	return NewReference(truth, side, 1), draws, width
}

func TestTrueDrawsAreCalibratedWhateverTheirNumberAndPairing(t *testing.T) {
	for _, rho := range []float64{0, -0.6, -1} {
		r, draws, _ := posterior(rho, 1)
		d, averages := r.NewDraws(), map[int][]float32{}
		for i, draw := range draws {
			d.Add(draw)
			averages[i+1] = d.Average()
		}
		for _, m := range []int{1, 2, 3, 16} {
			got, n := d.Trust(averages[m], nil, m).Values(), float64(m)
			near(t, PixelRatio, got[PixelRatio], 1, 0.03)
			near(t, RegionRatio, got[RegionRatio], 1, 0.15)
			near(t, "the coverage at 90%", got[Coverage(90)], 0.9, 0.01)
			near(t, "the coverage at 50%", got[Coverage(50)], 0.5, 0.01)
			// With rho = 0 this is the textbook's 2M/(M+1).
			want := 10 * math.Log10(2/(1+(n+2*rho*float64(m/2))/(n*n)))
			near(t, GainTheory, got[GainTheory], want, 0.02)
			near(t, Gain, got[Gain], want, 0.12)
		}
	}
}

func TestOverconfidenceShows(t *testing.T) {
	r, draws, width := posterior(-1, 0.5)
	d := r.NewDraws()
	for _, draw := range draws {
		d.Add(draw)
	}
	narrow := d.Trust(d.Average(), nil, 16).Values()
	near(t, PixelRatio, narrow[PixelRatio], 0.25, 0.01)
	near(t, Gain, narrow[Gain], 10*math.Log10(1.25), 0.1)

	right := d.Trust(d.Average(), width, Exact).Values()
	near(t, PixelRatio, right[PixelRatio], 1, 0.03)
	near(t, "the coverage", right[Coverage(90)], 0.9, 0.01)
	slices.Reverse(width)
	if wrong := d.Trust(d.Average(), width, Exact).Values(); right[Rank] < 0.7 || wrong[Rank] > -0.7 {
		t.Errorf("the right map ranks the error at %v and its mirror image at %v", right[Rank], wrong[Rank])
	}
}

func TestEmptyAndTinyImagesHaveNoFalseFigures(t *testing.T) {
	for _, side := range []int{1, 5, 16} {
		zeros := make([]float32, side*side)
		r := NewReference(zeros, side, 0)
		d := r.NewDraws()
		for range MinDraws {
			d.Add(zeros)
		}
		s := r.Quality(zeros)
		s.Add(d.Trust(zeros, nil, MinDraws))
		if values := s.Values(); len(values) > 0 {
			t.Errorf("%d x %d zeros have the figures %v", side, side, values)
		}
	}
}

func BenchmarkQuality(b *testing.B) {
	r, draws, _ := posterior(-1, 1)
	for b.Loop() {
		r.Quality(draws[0])
	}
}
