package recon_test

import (
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/internal/phantom"
	"snapmri/internal/sim"
	"snapmri/internal/simd"
	"snapmri/ismrmrd"
	"snapmri/net"
	"snapmri/recon"
	"snapmri/sense"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func builtinOn(t testing.TB, dev device.Device) *recon.Reconstructor {
	r := recon.New(dev, must(net.Builtin()))
	t.Cleanup(func() {
		r.Close()
		dev.Close()
	})
	return r
}

func builtin(t testing.TB) *recon.Reconstructor { return builtinOn(t, cpu.New(1)) }

func head(coils int, noise float64) *ismrmrd.Slice {
	return phantom.Options{Height: 160, Width: 192, Slices: 1, Coils: coils, Oversampling: 2, Noise: noise}.Slice(0)
}

func undersample(s *ismrmrd.Slice, accel float64) *ismrmrd.Slice {
	return s.Undersample(must(sense.Mask("random", "head.h5", s.Cols, accel, 0)))
}

func reconstruct(r *recon.Reconstructor, s *ismrmrd.Slice, o recon.Options) *recon.Result {
	return must(r.Run(must(recon.Prepare(s, 0)), o))
}

// tissue and air are the pixels of head's image that are clearly one or the other.
func regions() (tissue, air []int) {
	for i, v := range head(1, 0).RootSumOfSquares() {
		if v > 0.1*phantom.Brightness {
			tissue = append(tissue, i)
		} else if col := i % 192; col < 12 || col >= 180 {
			air = append(air, i)
		}
	}
	return tissue, air
}

// rms returns the root-mean-square of a - b over the pixels, where a nil b is zero.
func rms(a, b []float32, pixels []int) float64 {
	var sum float64
	for _, i := range pixels {
		v := float64(a[i])
		if b != nil {
			v -= float64(b[i])
		}
		sum += v * v
	}
	return math.Sqrt(sum / float64(len(pixels)))
}

func mean(a []float32, pixels []int) (sum float64) {
	for _, i := range pixels {
		sum += float64(a[i]) / float64(len(pixels))
	}
	return sum
}

func between(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	t.Logf("%s: %.4g", what, got)
	if !(got >= low && got <= high) {
		t.Errorf("%s is %.4g, want %g to %g", what, got, low, high)
	}
}

// keep returns an Each that collects the draws' magnitudes.
func keep(draws *[][]float32) func(int, []complex64) error {
	return func(_ int, pixels []complex64) error {
		magnitudes := make([]float32, len(pixels))
		for i, z := range pixels {
			magnitudes[i] = float32(cmplx.Abs(complex128(z)))
		}
		*draws = append(*draws, magnitudes)
		return nil
	}
}

func average(draws [][]float32) []float32 {
	sum := make([]float32, len(draws[0]))
	for _, draw := range draws {
		for i, v := range draw {
			sum[i] += v / float32(len(draws))
		}
	}
	return sum
}

func TestFullySampledScanIsItsRootSumOfSquares(t *testing.T) {
	r := builtin(t)
	for _, coils := range []int{1, 4, 20} {
		s := head(coils, 0.02)
		want := s.RootSumOfSquares()
		for _, draws := range []int{1, 3, 16} {
			got := reconstruct(r, s, recon.Options{Draws: draws})
			for i, v := range want {
				if !(math.Abs(float64(got.Image[i]-v)) < 1e-4*phantom.Brightness) {
					t.Fatalf("%d coils, %d draws: pixel %d is %g, want %g", coils, draws, i, got.Image[i], v)
				}
				if u := float64(got.Uncertainty[i]); !(math.Abs(u/got.Noise-1) < 1e-3) {
					t.Fatalf("%d coils, %d draws: pixel %d has the uncertainty %g, and the noise is %g", coils, draws, i, u, got.Noise)
				}
			}
			between(t, "the noise over the phantom's", got.Noise/(0.02*phantom.Brightness), 0.9, 1.1)
		}
	}
}

func TestBackgroundKeepsItsNoiseFloor(t *testing.T) {
	r := builtin(t)
	_, air := regions()
	for _, noise := range []float64{0.03, 0.08} {
		s := head(15, noise)
		want := mean(s.RootSumOfSquares(), air)
		between(t, "the background over the target's", mean(reconstruct(r, undersample(s, 4), recon.Options{}).Image, air)/want, 0.95, 1.05)
		between(t, "the same without the floor", mean(reconstruct(r, undersample(s, 4), recon.Options{NoNoiseFloor: true}).Image, air)/want, 0, 0.5)
	}
}

// study returns a result, its draws' magnitudes, and the first draw's residual over σ.
func study(t *testing.T, r *recon.Reconstructor, p *recon.Problem, steps int) (got *recon.Result, draws [][]float32, misfit float64) {
	posterior := must(r.Encode(p, recon.Options{}))
	defer posterior.Free()
	got, misfit, err := posterior.Study(recon.Options{Steps: steps}, func(_ int, draw []float32) { draws = append(draws, slices.Clone(draw)) })
	if err != nil {
		t.Fatal(err)
	}
	return got, draws, misfit
}

// scatter returns the root-mean-square distance of the draws from an image.
func scatter(draws [][]float32, image []float32, pixels []int) (total float64) {
	for _, draw := range draws {
		total = math.Hypot(total, rms(draw, image, pixels))
	}
	return total / math.Sqrt(float64(len(draws)))
}

// The gain from averaging is an expectation, and scatters by half a decibel from scan to scan.
func TestDrawsArePosteriorSamples(t *testing.T) {
	const scans = 8
	r, anatomy := builtin(t), sim.NewAnatomy(160, 192, head(1, 0).RootSumOfSquares())
	for _, accel := range []float64{4, 8} {
		var gain float64
		for seed := range uint64(scans) {
			s := anatomy.Scan(rand.New(rand.NewPCG(seed, 0)), 192)
			want, tissue := s.RootSumOfSquares(), []int(nil)
			for i, v := range want {
				if v > 0.1 {
					tissue = append(tissue, i)
				}
			}
			_, draws, misfit := study(t, r, must(recon.Prepare(undersample(s, accel), 0)), 1)
			between(t, "a draw's residual over σ", misfit, 0, 1.3)
			gain += 20 * math.Log10(scatter(draws, want, tissue)/rms(average(draws), want, tissue)) / scans
		}
		between(t, "the gain in dB from averaging 16", gain, 2.25, 3.25)
	}
}

func TestDrawsHaveTheReportedMeanAndSpread(t *testing.T) {
	r, s := builtin(t), head(8, 0.01)
	tissue, _ := regions()
	want := s.RootSumOfSquares()
	for _, accel := range []float64{4, 8} {
		p := must(recon.Prepare(undersample(s, accel), 0))
		for _, steps := range []int{1, 4} {
			got, draws, misfit := study(t, r, p, steps)
			spread := rms(got.Uncertainty, nil, tissue)
			between(t, "a draw's residual over σ", misfit, 0.3, 1.3)
			between(t, "the draws' spread over the uncertainty", scatter(draws, got.Image, tissue)/spread, 0.9, 1.1)
			between(t, "the draws' mean's distance from the image", rms(average(draws), got.Image, tissue)/spread, 0, 0.25)
			between(t, "the error over the zero-filled image's", rms(got.Image, want, tissue)/rms(p.ZeroFilled(), want, tissue), 0, 0.7)
			between(t, "the misfit", got.Misfit, 0.5, 1.2)
		}
	}
}

func TestOneDrawIsTheImage(t *testing.T) {
	s := head(8, 0.01)
	tissue, _ := regions()
	var draws [][]float32
	got := reconstruct(builtin(t), undersample(s, 4), recon.Options{Draws: 1, Each: keep(&draws)})
	between(t, "the draw's distance from the image", rms(draws[0], got.Image, tissue)/phantom.Brightness, 0, 1e-6)
	between(t, "the uncertainty over the error", rms(got.Uncertainty, nil, tissue)/rms(got.Image, s.RootSumOfSquares(), tissue), 0.8, 1.25)
}

func TestMisfitRaisesTheUncertaintyAndFlagsTheImage(t *testing.T) {
	r, s := builtin(t), head(8, 0.005)
	tissue, _ := regions()
	still := reconstruct(r, undersample(s, 4), recon.Options{})
	sim.Move(rand.New(rand.NewPCG(1, 1)), s, 2)
	moved := reconstruct(r, undersample(s, 4), recon.Options{})
	between(t, "the uncertainty with motion over that without", rms(moved.Uncertainty, nil, tissue)/rms(still.Uncertainty, nil, tissue), 1.3, 20)
	if still.Flagged || !moved.Flagged {
		t.Errorf("the misfit is %.2f at rest and %.2f with motion; only the second should be flagged", still.Misfit, moved.Misfit)
	}

	noisy := head(8, 0.04)
	understated := must(r.Run(must(recon.Prepare(undersample(noisy, 4), 0.004*phantom.Brightness)), recon.Options{}))
	between(t, "the uncertainty over the error, with σ understated",
		rms(understated.Uncertainty, nil, tissue)/rms(understated.Image, noisy.RootSumOfSquares(), tissue), 0.7, 2)
	if !understated.Flagged {
		t.Errorf("a noise level ten times too low gives a misfit of only %.2f", understated.Misfit)
	}
}

func TestResultsScaleWithTheData(t *testing.T) {
	r, s := builtin(t), undersample(head(4, 0.01), 4)
	tissue, _ := regions()
	want := reconstruct(r, s, recon.Options{Draws: 2})
	for _, factor := range []float32{1e-6, 1e6} {
		scaled := *s
		scaled.KSpace = slices.Clone(s.KSpace)
		for i := range scaled.KSpace {
			scaled.KSpace[i] *= complex(factor, 0)
		}
		got := reconstruct(r, &scaled, recon.Options{Draws: 2})
		for i := range got.Image {
			got.Image[i], got.Uncertainty[i] = got.Image[i]/factor, got.Uncertainty[i]/factor
		}
		between(t, "the image's change", rms(got.Image, want.Image, tissue)/rms(want.Image, nil, tissue), 0, 0.005)
		between(t, "the uncertainty's change", rms(got.Uncertainty, want.Uncertainty, tissue)/rms(want.Uncertainty, nil, tissue), 0, 0.03)
	}
}

func TestEmptySlicesShowNoAnatomy(t *testing.T) {
	r, s := builtin(t), head(8, 0)
	clear(s.KSpace)
	zeros := reconstruct(r, undersample(s, 4), recon.Options{})
	between(t, "the brightest pixel of zeros", float64(slices.Max(zeros.Image)), 0, 1e-15)

	for i := range s.KSpace {
		s.KSpace[i] = complex(device.Normals(1, 0, uint32(i)))
	}
	want, got := s.RootSumOfSquares(), reconstruct(r, undersample(s, 4), recon.Options{})
	tissue, _ := regions()
	between(t, "the level of noise over the target's", mean(got.Image, tissue)/mean(want, tissue), 0.95, 1.05)
	between(t, "its brightest pixel over the target's", float64(slices.Max(got.Image)/slices.Max(want)), 0, 1)
}

func TestSeedAloneFixesTheResult(t *testing.T) {
	s := undersample(head(4, 0.01), 4)
	tissue, _ := regions()
	r, o := builtin(t), recon.Options{Draws: 11, Seed: 5}
	want, threaded := reconstruct(r, s, o), reconstruct(builtinOn(t, cpu.New(3)), s, o)
	if !slices.Equal(want.Image, threaded.Image) || !slices.Equal(want.Uncertainty, threaded.Uncertainty) {
		t.Error("three threads give other bits than one")
	}
	exact := reconstruct(builtinOn(t, cpu.NewWith(1, min(simd.Best(), simd.AVX2))), s, o)
	between(t, "the distance from float32 arithmetic", rms(exact.Image, want.Image, tissue)/rms(want.Image, nil, tissue), 0, 0.01)
	if o.Seed++; slices.Equal(want.Uncertainty, reconstruct(r, s, o).Uncertainty) {
		t.Error("another seed gives the same draws")
	}
}

func TestBadOptionsAndCallbackErrorsEndTheRun(t *testing.T) {
	r, p := builtin(t), must(recon.Prepare(head(2, 0.01), 0))
	stop := errors.New("stop")
	if _, err := r.Run(p, recon.Options{Each: func(int, []complex64) error { return stop }}); !errors.Is(err, stop) {
		t.Errorf("the callback's error became %v", err)
	}
	for _, o := range []recon.Options{{Draws: -1}, {Draws: recon.MaxDraws + 1}, {Steps: recon.MaxSteps + 1}, {CGSteps: -1}} {
		if _, err := r.Run(p, o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

// careless is a device whose convolutions forget their residual.
type careless struct{ device.Device }

func (c careless) Conv(dst, x device.Tensor, conv device.Conv) {
	conv.Add = device.Tensor{}
	c.Device.Conv(dst, x, conv)
}

func TestCheckTellsABrokenDeviceFromASoundOne(t *testing.T) {
	dev, reference := cpu.New(1), cpu.NewWith(1, simd.Go)
	defer dev.Close()
	defer reference.Close()
	if err := recon.Check(dev, reference); err != nil {
		t.Error(err)
	}
	if recon.Check(careless{dev}, reference) == nil {
		t.Error("a broken device passed")
	}
}
