package calibrate

import (
	"math"
	"slices"
	"testing"

	"snapmri/internal/metrics"
	"snapmri/net"
	"snapmri/recon"
)

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", name, got, want, tolerance)
	}
}

// normalFile has errors that are normal, and width times the uncertainty of 0.01.
func normalFile(fingerprint, patient string, width, noise float64) *file {
	const side = 64
	r := &recon.Result{Height: side, Width: side, Noise: noise, Uncertainty: slices.Repeat([]float32{0.01}, side*side)}
	for i := range side * side {
		share := (float64(i*1237%(side*side)) + 0.5) / (side * side)
		r.Image = append(r.Image, float32(1+0.01*width*metrics.HalfWidth(share, metrics.Known)))
	}
	f := &file{fingerprint: fingerprint, patient: patient, errors: make([]histogram, 1)}
	f.errors[0].add(r, slices.Repeat([]float32{1}, side*side), 1.6449)
	return f
}

// covered is the share of normal errors of some width that the 90% interval of a factor covers.
func covered(factor, width float64) float64 { return math.Erf(1.6449 * factor / width / math.Sqrt2) }

func TestTheFactorIsThatOfNormalErrors(t *testing.T) {
	for _, width := range []float64{0.3, 1, 7} {
		h := normalFile("", "", width, 0).errors[0]
		near(t, "the factor", h.factor(0.9)/width, 1, 0.02)
		near(t, "the coverage", h.coverage(1), covered(1, width), 0.005)
	}
	// No factor takes the uncertainty below the thermal noise.
	h := normalFile("", "", 0.3, 0.005).errors[0]
	near(t, "the least coverage", h.coverage(0), covered(0.5, 0.3), 0.005)
	near(t, "the factor", h.factor(0.9), 1, 0)
}

func TestAPatientIsLeftOutWhole(t *testing.T) {
	patients, fingerprints := byPatient(map[string]*file{
		"a": normalFile("1", "", 1, 0), "copy of a": normalFile("1", "", 1, 0), "b": normalFile("2", "", 1, 0),
		"c": normalFile("3", "restless", 2, 0), "d": normalFile("4", "restless", 2, 0),
	})
	if len(patients) != 3 || len(fingerprints) != 4 {
		t.Fatalf("%d patients in %d files", len(patients), len(fingerprints))
	}
	c, result := Config{Accels: []float64{4}, Coverage: 0.9}, &Result{Passes: 1, Accels: make([]Accel, 1)}
	if _, unsettled := c.assess(result, patients, net.Description{}); unsettled == nil {
		t.Error("the fit ended too soon")
	}
	near(t, "the mean over patients", result.Accels[0].Before, (2*0.9+covered(1, 2))/3, 0.005)
	// The others ask for a factor of 1. With one of this patient's files among them, it would be larger.
	near(t, "the restless patient's coverage", result.Accels[0].Lowest, covered(1, 2), 0.01)
}
