package coils

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"snapmri/internal/cmat"
	"snapmri/ismrmrd"
)

// colour returns a mixing that correlates the coils' noise and makes it unequal.
func colour(coils int) cmat.Matrix {
	rng := rand.New(rand.NewPCG(3, 3))
	m := cmat.New(coils, coils)
	for i := range m.Data {
		m.Data[i] = cmat.Times(cmat.Turn(rng.Float64()), float32(0.4/math.Sqrt(float64(coils))))
	}
	for i := range coils {
		m.Row(i)[i] = complex(0.7+0.6*rng.Float32(), 0)
	}
	return m
}

// covarianceOf returns the covariance of what addNoise adds.
func covarianceOf(sigma float64, colour cmat.Matrix) (out []complex128) {
	for _, v := range cmat.Gram(colour).Data {
		out = append(out, times(complex128(v), 2*sigma*sigma))
	}
	return out
}

func TestNoiseLevel(t *testing.T) {
	for _, coils := range []int{1, 2, 3, 8, 16} {
		for _, tall := range []float64{0.8, 1.6} {
			clean := scene{coils: coils, rows: 160, cols: 96, tall: tall}.clean()
			for _, sigma := range []float64{0.005, 0.03, 0.3} {
				// Without air or a second coil, nothing tells the tissue's texture from weaker noise.
				if coils == 1 && tall > 1 && sigma < 0.1 {
					continue
				}
				t.Run(fmt.Sprintf("%d coils, height %g, noise %g", coils, tall, sigma), func(t *testing.T) {
					m := estimate(t, undersample(addNoise(clean, sigma, cmat.Identity(coils)), 12, 3))
					near(t, "Thermal", m.Thermal, sigma, 0.15)
					near(t, "Sigma", m.Sigma*m.Scale, sigma, 0.15)
					near(t, "NoiseFloor", m.NoiseFloor(), 2*float64(coils-1)*m.Thermal*m.Thermal, 0.1)
				})
			}
		}
	}
}

// Each case changes a noisy slice. The same change to the noise alone shows what a pixel then holds.
func TestNoiseInAwkwardScans(t *testing.T) {
	const sigma = 0.03
	sc := scene{coils: 8, rows: 160, cols: 128}
	clean := sc.clean()
	window := func(weight func(coil int, x, y float64) float64) func(*ismrmrd.Slice) *ismrmrd.Slice {
		return func(s *ismrmrd.Slice) *ismrmrd.Slice {
			return edit(s, func(coil, row, col int, v complex64) complex64 {
				return cmat.Times(v, float32(weight(coil, float64(2*row)/float64(sc.rows)-1, float64(2*col)/float64(sc.cols)-1)))
			})
		}
	}
	step := func(x float64) float64 { return max(math.Copysign(1, x), 0) }
	fermi := func(x float64) float64 { return 1 / (1 + math.Exp((math.Abs(x)-0.8)/0.05)) }
	for _, c := range []struct {
		name        string
		colour      cmat.Matrix
		change      func(*ismrmrd.Slice) *ismrmrd.Slice
		live        float64
		sigmaStands bool
		tolerance   float64
	}{
		{"correlated", colour(8), window(func(int, float64, float64) float64 { return 1 }), 8, false, 0.04},
		{"dead coils", cmat.Identity(8), window(func(coil int, _, _ float64) float64 { return step(float64(coil) - 1.5) }), 6, true, 0.04},
		{"zero-filled readout", cmat.Identity(8), window(func(_ int, x, _ float64) float64 { return step(x+0.4) * step(0.8-x) }), 8, true, 0.04},
		{"filtered", cmat.Identity(8), window(func(_ int, x, y float64) float64 { return fermi(x) * fermi(y) }), 8, false, 0.08},
		{"padded columns", cmat.Identity(8), func(s *ismrmrd.Slice) *ismrmrd.Slice {
			s = keep(s, func(col int) bool { return col >= 24 && col < 104 })
			s.Band = [2]int{24, 104}
			return s
		}, 8, true, 0.04},
	} {
		t.Run(c.name, func(t *testing.T) {
			noise := c.change(addNoise(window(func(int, float64, float64) float64 { return 0 })(clean), sigma, c.colour))
			m := estimate(t, undersample(c.change(addNoise(clean, sigma, c.colour)), 16, 4))
			checkPromises(t, m)
			pixel := cmat.Energy(noise.KSpace) / float64(sc.rows*sc.cols)
			near(t, "Thermal", m.Thermal, math.Sqrt(pixel/c.live/2), c.tolerance)
			if c.sigmaStands {
				near(t, "Sigma", m.Sigma*m.Scale, sigma, c.tolerance)
			}
			clear(m.Weight)
			near(t, "NoiseFloor", m.NoiseFloor(), pixel*missed(m, noise, nil), 2*c.tolerance)
		})
	}
}

func TestNoiseScanWhitens(t *testing.T) {
	const sigma = 0.01
	clean, mixing := head.clean(), colour(head.coils)
	s := undersample(addNoise(clean, sigma, mixing), 16, 4)
	truth := sigma * math.Sqrt(cmat.Energy(mixing.Data)/float64(head.coils))
	for _, c := range []struct{ stated, tolerance float64 }{{sigma, 1e-4}, {10 * sigma, 0.06}, {sigma / 3, 0.06}} {
		s.Noise = covarianceOf(c.stated, mixing)
		m := estimate(t, s)
		checkPromises(t, m)
		near(t, "Thermal", m.Thermal, truth, c.tolerance)
		if got := decibels(missed(m, clean, nil)); !(got < -33) {
			t.Errorf("missed %.1f dB", got)
		}
		// The true noise, in the virtual coils, must be white at the level that Sigma gives.
		got := sandwich(m.mix, cmat.Gram(mixing))
		level := sigma / m.stored.unit / m.Sigma
		got.Scale(level * level)
		got.AddDiagonal(-1)
		if off := math.Sqrt(cmat.Energy(got.Data) / float64(m.Coils)); off > 0.01+2*c.tolerance {
			t.Errorf("the whitened covariance is off by %.3f", off)
		}
	}
}

func TestBadNoiseScans(t *testing.T) {
	s := undersample(edit(head.full(), func(coil, _, _ int, v complex64) complex64 { return cmat.Times(v, float32(min(coil, 1))) }), 16, 4)
	dead := cmat.Identity(head.coils)
	dead.Data[0] = 0
	for name, noise := range map[string][]complex128{
		"dead coil": covarianceOf(head.sigma, dead),
		"zeros":     covarianceOf(0, dead),
		"NaN":       covarianceOf(math.NaN(), dead),
	} {
		t.Run(name, func(t *testing.T) {
			s.Noise = noise
			m := estimate(t, s)
			checkPromises(t, m)
			near(t, "Thermal", m.Thermal, head.sigma, 0.1)
		})
	}
}

func TestStatedNoiseLevel(t *testing.T) {
	m, err := Estimate(undersample(head.full(), 16, 4), 0.5)
	if err != nil {
		t.Fatal(err)
	}
	near(t, "Sigma", m.Sigma, 0.5/m.Scale, 1e-4)
	near(t, "Thermal", m.Thermal, 0.5, 1e-4)
	near(t, "NoiseFloor", m.NoiseFloor(), 2*7*0.25, 1e-4)
}
