package coils

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"snapmri/ismrmrd"
)

// readShared reads the first image of a real scan, or skips the test where the scans are absent.
func readShared(t *testing.T, name string) *ismrmrd.Slice {
	t.Helper()
	path := filepath.Join("..", "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	f, err := ismrmrd.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	s, err := f.Slice(0)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// With the centre of x8, the maps must miss little more than those from all the data, which miss
// mostly noise. The noise level must match that of the air in the fully sampled image.
func TestRealScans(t *testing.T) {
	for _, c := range []struct {
		name   string
		centre int
		air    float64 // root of the median power per real component, clear of the head
	}{
		{"gre_16coil", 10, 1.19e-6},
		{"mprage_4coil", 10, 3.29},
		{"t1_7coil", 9, 3.31e-10},
		{"t2_8coil", 10, 2.67e-6},
		{"wrapped_8coil", 10, 5.46},
	} {
		t.Run(c.name, func(t *testing.T) {
			full := readShared(t, "scans/"+c.name+".h5")
			m := estimate(t, undersample(full, c.centre, 11))
			checkPromises(t, m)
			near(t, "Thermal", m.Thermal, c.air, 0.15)
			rss := squaredRSS(full)
			bright := 0.01 * slices.Max(rss)
			inside := func(row, col int) bool { return rss[row*m.Cols+col] > bright }
			if excess := decibels(missed(m, full, inside) / missed(estimate(t, full), full, inside)); !(excess < 1) {
				t.Errorf("the maps miss %.2f dB more", excess)
			}
		})
	}
}

// A scanner's noise scan and the estimate from the data alone are independent, and must agree.
func TestRealNoiseScan(t *testing.T) {
	s := readShared(t, "mrd/skyra_r3_phantom.h5")
	whitened := estimate(t, s)
	checkPromises(t, whitened)
	stated := scanLevel(s) / 2 * whitened.stored.readoutShare() * float64(s.Band[1]-s.Band[0]) / float64(s.Cols)
	near(t, "Thermal²", whitened.Thermal*whitened.Thermal, stated, 1e-4)
	s.Noise = nil
	near(t, "Thermal without the noise scan", estimate(t, s).Thermal, whitened.Thermal, 0.15)
}
