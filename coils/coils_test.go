package coils

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"snapmri/device"
	"snapmri/internal/cmat"
	"snapmri/internal/fft"
	"snapmri/ismrmrd"
)

var head = scene{coils: 8, rows: 96, cols: 80, wide: 0.7, sigma: 0.005}

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
		t.Errorf("%s is %.5g, want %.5g within %g%%", name, got, want, 100*tolerance)
	}
}

// checkPromises checks what the comments on Model say of every model.
func checkPromises(t *testing.T, m *Model) {
	t.Helper()
	if m.Coils < 1 || m.Coils > maxCoils || len(m.Samples) != m.Rows*m.Coils*len(m.Lines) || !slices.IsSorted(m.Lines) {
		t.Fatalf("%d coils, %d samples, lines %v", m.Coils, len(m.Samples), m.Lines)
	}
	for _, v := range []float64{m.Scale, m.Sigma, m.Thermal, m.NoiseFloor(), cmat.Energy(m.Samples)} {
		if !(v >= 0) || math.IsInf(v, 0) || m.Scale == 0 {
			t.Fatalf("scale %g, sigma %g, thermal %g, floor %g, or the samples are not finite", m.Scale, m.Sigma, m.Thermal, m.NoiseFloor())
		}
	}
	norm0, norm1, cross := make([]complex64, m.Cols), make([]complex64, m.Cols), make([]complex64, m.Cols)
	for row := range m.Rows {
		cmat.DotColumns(norm0, m.maps(row, 0), m.maps(row, 0))
		cmat.DotColumns(norm1, m.maps(row, 1), m.maps(row, 1))
		cmat.DotColumns(cross, m.maps(row, 0), m.maps(row, 1))
		weights := m.Weight[row*m.Cols:][:m.Cols]
		if m.Wrapped[row] != (slices.Max(weights) > 0) {
			t.Fatalf("row %d: Wrapped disagrees with Weight", row)
		}
		for col, w := range weights {
			if !(cmat.Power(norm0[col]-1) < 1e-8 && cmat.Power(norm1[col]-complex(w*w, 0)) < 1e-8 && cmat.Power(cross[col]) < 1e-8) ||
				w != 0 && (w < leastWeight || w > 1) {
				t.Fatalf("pixel (%d, %d): squared norms %v and %v, overlap %v, weight %v", row, col, norm0[col], norm1[col], cross[col], w)
			}
		}
	}
}

// The samples must be what the operator makes of the projected image, padded columns included.
func TestSamplesFitTheOperator(t *testing.T) {
	full := scene{coils: 6, rows: 96, cols: 90, height: 64, wide: 1.1, sigma: 0.001}.full()
	full = keep(full, func(col int) bool { return col >= 5 && col < 86 })
	full.Band = [2]int{5, 86}
	s := undersample(full, 16, 3)
	m := estimate(t, s)
	checkPromises(t, m)
	measured := 0
	for col := range s.Cols {
		if s.Measured[col] {
			measured++
		}
		if want := s.Measured[col] || !full.Measured[col]; slices.Contains(m.Lines, col) != want {
			t.Errorf("column %d in Lines: want %v", col, want)
		}
	}
	near(t, "Share", m.Share, float64(measured)/81, 1e-12)

	x, kspace, line := m.Project(full), cmat.New(m.Coils, m.Cols), make([]complex64, m.Cols)
	var misfit float64
	for row := range m.Rows {
		m.coilImages(kspace, row, x, line)
		fft.Rows(kspace.Data, m.Cols, fft.Forward)
		for coil := range m.Coils {
			for i, col := range m.Lines {
				misfit += cmat.Power(kspace.Row(coil)[col] - m.Samples[(row*m.Coils+coil)*len(m.Lines)+i])
			}
		}
	}
	if got := decibels(misfit / cmat.Energy(m.Samples)); !(got < -35) {
		t.Errorf("the misfit is %.1f dB", got)
	}

	rss := squaredRSS(s)
	slices.Sort(rss)
	near(t, "Scale", m.Scale, 1.1*math.Sqrt(rss[len(rss)*99/100]), 0.005)
}

func TestPower(t *testing.T) {
	sc := scene{coils: 16, rows: 72, cols: 60, height: 48, wide: 1.1}
	for _, whitened := range []bool{false, true} {
		full := addNoise(sc.clean(), 0.002, colour(sc.coils))
		if whitened {
			full.Noise = covarianceOf(0.002, colour(sc.coils))
		}
		s := undersample(full, 16, 4)
		fully, partly := estimate(t, full), estimate(t, s)
		junk := slices.Repeat([]complex64{3 - 2i}, s.Height*s.Cols*device.Sets)
		for _, c := range []struct {
			name      string
			model     *Model
			x         []complex64
			want      *ismrmrd.Slice
			tolerance float64
		}{
			{"fully sampled", fully, junk, full, 1e-5},
			{"zero-filled", partly, nil, s, 1e-5},
			{"the true image", partly, partly.Project(full), full, 0.01},
		} {
			power, _ := c.model.Power(c.x)
			var wrong, total float64
			for i, want := range squaredRSS(c.want) {
				wrong += math.Abs(float64(power[i]) - want)
				total += want
			}
			if !(wrong < c.tolerance*total) {
				t.Errorf("whitened %v, %s: the relative error is %.2g", whitened, c.name, wrong/total)
			}
		}

		_, gain := partly.Power(nil)
		x, middle := partly.Project(full), s.Height/2*s.Cols+s.Cols/2
		near(t, "gain |x|", float64(gain[middle])*math.Sqrt(cmat.Power(x[middle*device.Sets])), math.Sqrt(squaredRSS(full)[middle]), 0.02)
		if !whitened {
			near(t, "gain", float64(gain[0]), partly.Scale, 1e-4)
		}
	}
}

func TestCompression(t *testing.T) {
	for _, c := range []struct {
		name  string
		scene scene
		want  int
	}{
		{"few coils stay", scene{coils: 4, rows: 64, cols: 64, sigma: 0.005}, 4},
		{"many coils", scene{coils: 32, rows: 64, cols: 64, sigma: 0.001}, maxCoils},
	} {
		if m := estimate(t, undersample(c.scene.full(), 16, 4)); m.Coils != c.want {
			t.Errorf("%s: %d virtual coils, want %d", c.name, m.Coils, c.want)
		}
	}
	// Channels that hear nothing are dropped, and faint ones too if that leaves the usual number.
	for _, c := range []struct {
		strong int
		gain   float32
	}{{3, 0}, {usualCoils, 0.01}} {
		clean := edit(scene{coils: 12, rows: 64, cols: 64}.clean(), func(coil, _, _ int, v complex64) complex64 {
			if coil >= c.strong {
				return cmat.Times(v, c.gain)
			}
			return v
		})
		if m := estimate(t, undersample(addNoise(clean, 1e-4, cmat.Identity(12)), 16, 4)); m.Coils != c.strong {
			t.Errorf("%d strong coils gave %d virtual ones", c.strong, m.Coils)
		}
	}
}

func TestResultsScaleWithTheData(t *testing.T) {
	s := undersample(head.full(), 16, 4)
	want := estimate(t, s)
	wantPower, _ := want.Power(nil)
	const middle = 48*80 + 40
	for _, factor := range []float64{1e-12, 1e-6, 1e6, 1e12} {
		scaled := edit(s, func(_, _, _ int, v complex64) complex64 { return cmat.Times(v, float32(factor)) })
		m := estimate(t, scaled)
		checkPromises(t, m)
		near(t, "Scale", m.Scale, factor*want.Scale, 1e-4)
		near(t, "Sigma", m.Sigma, want.Sigma, 0.01)
		near(t, "Thermal", m.Thermal, factor*want.Thermal, 0.01)
		near(t, "NoiseFloor", m.NoiseFloor(), factor*factor*want.NoiseFloor(), 0.02)
		power, _ := m.Power(nil)
		near(t, "Power", float64(power[middle]), factor*factor*float64(wantPower[middle]), 1e-4)
		got, x := cmat.Of(m.Project(scaled), 1, 2*len(power)), cmat.Of(want.Project(s), 1, 2*len(power))
		if got.Add(-1, x); !(cmat.Energy(got.Data) < 1e-5*cmat.Energy(x.Data)) {
			t.Errorf("times %g, the image changes by %.2g of its energy", factor, cmat.Energy(got.Data)/cmat.Energy(x.Data))
		}
	}
}

func TestSlicesWithoutAnatomy(t *testing.T) {
	for _, coils := range []int{1, 2, 8, 30} {
		zeros := edit(scene{coils: coils, rows: 64, cols: 64}.clean(), func(_, _, _ int, _ complex64) complex64 { return 0 })
		for _, sigma := range []float64{0, 1e-5} {
			t.Run(fmt.Sprint(coils, " coils, noise ", sigma), func(t *testing.T) {
				m := estimate(t, undersample(addNoise(zeros, sigma, cmat.Identity(coils)), 12, 4))
				checkPromises(t, m)
				near(t, "Thermal", m.Thermal, sigma, 0.12)
				if slices.Contains(m.Wrapped, true) || m.Scale > max(10*sigma, 1e-19) {
					t.Errorf("scale %g, wrapped rows %v", m.Scale, m.Wrapped)
				}
			})
		}
	}
}

func TestRefusals(t *testing.T) {
	full := head.full()
	short := *full
	short.KSpace = short.KSpace[1:]
	for _, c := range []struct {
		slice *ismrmrd.Slice
		sigma float64
		want  string
	}{
		{undersample(full, 4, 4), 0, "need 5 adjacent lines there, and the scan has 4"},
		{keep(full, func(col int) bool { return col < 20 || col%2 == 0 }), 0, "the scan has 1"},
		{keep(full, func(int) bool { return false }), 0, "no line was measured"},
		{edit(full, func(_, _, _ int, v complex64) complex64 { return cmat.Times(v, float32(math.NaN())) }), 0, "not finite"},
		{&short, 0, "sizes do not agree"},
		{full, -1, "noise level"},
		{full, math.NaN(), "noise level"},
		{full, 1e30, "noise level"},
	} {
		if _, err := Estimate(c.slice, c.sigma); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestConcurrentCallsAgreeAndChangeNothing(t *testing.T) {
	slice := func() *ismrmrd.Slice {
		s := undersample(head.full(), 12, 4)
		s.Noise = covarianceOf(head.sigma, cmat.Identity(head.coils))
		return s
	}
	s := slice()
	want := estimate(t, s)
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() {
			if m, err := Estimate(s, 0); err != nil || !reflect.DeepEqual(m, want) {
				t.Errorf("another call gave another model, or the error %v", err)
			}
		})
	}
	calls.Wait()
	if !reflect.DeepEqual(s, slice()) {
		t.Error("the slice changed")
	}
}

// Any size, mask and content must give a model that keeps its promises.
func TestRandomSlices(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for i := range 150 {
		sc := scene{coils: 1 + rng.IntN(14), rows: 2 + rng.IntN(50), cols: 5 + rng.IntN(40), seed: rng.Uint64()}
		sc.height, sc.tall, sc.wide = 1+rng.IntN(sc.rows), 0.05+2*rng.Float64(), 0.05+1.8*rng.Float64()
		sc.sigma = float64(rng.IntN(3)) * math.Pow(10, -4*rng.Float64())
		full := sc.full()
		if rng.IntN(4) == 0 { // one spike, the same in every coil
			spike := [2]int{rng.IntN(sc.rows), sc.cols / 2}
			full = edit(full, func(_, row, col int, v complex64) complex64 {
				if spike == [2]int{row, col} {
					return v + 1e4
				}
				return v
			})
		}
		if rng.IntN(3) == 0 {
			full.Noise = covarianceOf(sc.sigma, colour(sc.coils))
		}
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			m := estimate(t, undersample(full, ismrmrd.MinCentreLines+rng.IntN(sc.cols-ismrmrd.MinCentreLines+1), 1+rng.IntN(50)))
			checkPromises(t, m)
			power, gain := m.Power(m.Project(full))
			for i, p := range power {
				if !(p >= 0 && gain[i] > 0 && p+gain[i] < math.MaxFloat32) {
					t.Fatalf("%+v: power %g, gain %g", sc, p, gain[i])
				}
			}
		})
	}
}
