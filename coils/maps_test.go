package coils

import (
	"slices"
	"testing"

	"snapmri/internal/cmat"
	"snapmri/ismrmrd"
)

// Each case is a scan that users have. The maps must hold its noise-free coil images.
func TestMapsHoldTheTrueImages(t *testing.T) {
	for _, c := range []struct {
		name   string
		scene  scene
		centre int
		want   float64 // dB of energy missed
	}{
		{"usual", head, 20, -42},
		{"odd centre", head, 9, -37},
		{"even centre", head, 10, -37},
		{"shortest centre", head, 5, -27},
		{"long centre", head, 56, -42},
		{"fully sampled", head, 80, -42},
		{"one coil", scene{coils: 1, rows: 64, cols: 64, sigma: 0.01}, 9, -100},
		{"two coils", scene{coils: 2, rows: 64, cols: 64, sigma: 0.005}, 12, -35},
		{"three coils", scene{coils: 3, rows: 64, cols: 64, sigma: 0.005}, 12, -35},
		{"64 coils", scene{coils: 64, rows: 64, cols: 64, sigma: 0.001}, 16, -28},
		{"256 coils", scene{coils: 256, rows: 40, cols: 40, sigma: 0.001}, 16, -28},
		{"odd sizes", scene{coils: 5, rows: 101, cols: 67, height: 53, sigma: 0.005}, 13, -35},
		{"tiny", scene{coils: 4, rows: 16, cols: 16, sigma: 0.002}, 8, -25},
		{"tiny and odd", scene{coils: 4, rows: 17, cols: 19, sigma: 0.002}, 7, -25},
		{"past the crop", scene{coils: 8, rows: 128, cols: 80, height: 64, tall: 1.5, sigma: 0.005}, 16, -35},
		{"touching every edge", scene{coils: 8, rows: 96, cols: 80, tall: 1.05, wide: 1, sigma: 0.005}, 16, -35},
		{"echo off centre", scene{coils: 8, rows: 96, cols: 80, echo: [2]int{8, -8}, sigma: 0.005}, 26, -40},
		{"echo outside the centre", scene{coils: 8, rows: 96, cols: 80, echo: [2]int{-8, 8}, sigma: 0.005}, 10, -25},
		{"slight wrap", scene{coils: 8, rows: 96, cols: 80, wide: 1.04, sigma: 0.005}, 9, -35},
		{"deep wrap", scene{coils: 8, rows: 96, cols: 80, wide: 1.4, sigma: 0.005}, 20, -35},
		{"noisy", scene{coils: 8, rows: 96, cols: 80, sigma: 0.05}, 16, -22},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := estimate(t, undersample(c.scene.full(), c.centre, 4))
			checkPromises(t, m)
			if lines := m.Centre[1] - m.Centre[0]; lines != min(c.centre, maxLines) {
				t.Errorf("the centre is %v", m.Centre)
			}
			got := decibels(missed(m, c.scene.clean(), nil))
			if t.Logf("missed %.1f dB", got); !(got < c.want) {
				t.Errorf("want below %.0f dB", c.want)
			}
		})
	}
}

func TestDarkAnatomySurvives(t *testing.T) {
	clean := head.clean()
	rss := squaredRSS(clean)
	dark := func(row, col int) bool { p := rss[row*head.cols+col]; return p > 1e-5 && p < 0.01 }
	if got := decibels(missed(estimate(t, undersample(head.full(), 9, 8)), clean, dark)); !(got < -30) {
		t.Errorf("the maps miss %.1f dB of the dark tissue", got)
	}
}

func TestImageIsNearlyReal(t *testing.T) {
	for _, echo := range [][2]int{{0, 0}, {8, -8}} {
		sc := head
		sc.echo = echo
		var re, im float64
		for _, v := range estimate(t, undersample(sc.full(), 28, 4)).Project(sc.clean()) {
			re += float64(real(v) * max(real(v), 0))
			im += float64(imag(v) * imag(v))
		}
		if im > 0.01*re {
			t.Errorf("echo %v: the imaginary part has %.3f of the positive real part's energy", echo, im/re)
		}
	}
}

func TestSecondSetOnlyWhereItWraps(t *testing.T) {
	narrow := head
	narrow.wide = 0.6
	if m := estimate(t, undersample(narrow.full(), 20, 4)); slices.Contains(m.Wrapped, true) {
		t.Error("a head with air on both sides has a second set")
	}
	wide := head
	wide.wide = 1.3
	m := estimate(t, undersample(wide.full(), 20, 4))
	middle := m.Weight[m.Rows/2*m.Cols:][:m.Cols]
	if middle[0] < 0.9 || middle[m.Cols-1] < 0.9 || middle[m.Cols/2] != 0 || m.Wrapped[0] {
		t.Errorf("the first row is wrapped: %v; the middle row has weights %v", m.Wrapped[0], middle)
	}

	// Set 0 must not jump, here or where the two eigenvalues cross.
	rss, overlap := squaredRSS(wide.clean()), make([]complex64, m.Cols-1)
	for row := range m.Rows - 1 {
		here := m.maps(row, 0).Block(0, 0, m.Coils, m.Cols-1)
		for _, next := range []cmat.Matrix{m.maps(row, 0).Block(0, 1, m.Coils, m.Cols-1), m.maps(row+1, 0).Block(0, 0, m.Coils, m.Cols-1)} {
			cmat.DotColumns(overlap, here, next)
			for col, v := range overlap {
				if rss[row*m.Cols+col] > 1e-5 && cmat.Power(v) < 0.9 {
					t.Fatalf("set 0 jumps at (%d, %d): overlap %v", row, col, v)
				}
			}
		}
	}
}

func TestReferenceGivesTheMaps(t *testing.T) {
	full := head.full()
	s := keep(full, func(col int) bool { return col%3 == 0 })
	lines := keep(edit(full, func(_, _, _ int, v complex64) complex64 { return v * 3i }), func(col int) bool { return col >= 30 && col < 50 })
	s.Reference = &ismrmrd.Reference{KSpace: lines.KSpace, Measured: lines.Measured}
	m := estimate(t, s)
	checkPromises(t, m)
	if got := decibels(missed(m, head.clean(), nil)); !(got < -40) || m.Centre != [2]int{30, 50} || len(m.Lines) != 27 {
		t.Errorf("missed %.1f dB, centre %v, %d lines", got, m.Centre, len(m.Lines))
	}
	near(t, "Thermal", m.Thermal, head.sigma, 0.1)
}

func TestPartialFourierAndAsymmetricEcho(t *testing.T) {
	cutOff := func(_, row, _ int, v complex64) complex64 {
		if row < head.rows/2-12 {
			return 0
		}
		return v
	}
	m := estimate(t, keep(undersample(edit(head.full(), cutOff), 20, 3), func(col int) bool { return col < 46 }))
	checkPromises(t, m)
	if got := decibels(missed(m, head.clean(), nil)); !(got < -35) || m.Centre != [2]int{30, 46} {
		t.Errorf("missed %.1f dB with the centre %v", got, m.Centre)
	}
}
