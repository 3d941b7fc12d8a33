package ismrmrd_test

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"snapmri/internal/fft"
	"snapmri/internal/phantom"
	st "snapmri/internal/scantest"
	"snapmri/ismrmrd"
)

// noiseLines has a noise of 1 per real component in its first channel, and that times 2i in its second.
func noiseLines(dwell float32) []acq {
	return st.Lines(st.Noisy(st.Scaled(st.Head(2, 256, 64), 0), 1, 1), st.Flagged(19), func(a *acq) {
		a.Dwell = dwell
		for i, v := range a.Data[0] {
			a.Data[1][i] = 2i * v
		}
	})
}

func wantNoise(t *testing.T, s *ismrmrd.Slice, scale float64, want ...complex128) {
	t.Helper()
	if !slices.EqualFunc(s.Noise, want, func(got, want complex128) bool { return cmplx.Abs(got/(want*complex(scale, 0))-1) < 0.03 }) {
		t.Errorf("covariance = %.3f, want %v times %g", s.Noise, want, scale)
	}
}

func system(elements string) string {
	return "<acquisitionSystemInformation>" + elements + "</acquisitionSystemInformation>"
}

func TestNoiseScanIsScaled(t *testing.T) {
	head := st.Head(2, 16, 16)
	header := st.HeaderOf(head).Add("ismrmrdHeader", system("<relativeReceiverNoiseBandwidth>0.8</relativeReceiverNoiseBandwidth>"))
	wantNoise(t, slice(t, open(t, st.MRD(t, header, noiseLines(20), st.Lines(head))), 0), 20/5/0.8, 2, -4i, 4i, 8)
	if s := slice(t, open(t, st.MRD(t, header, st.Lines(head))), 0); s.Noise != nil {
		t.Errorf("a covariance without a noise scan: %v", s.Noise)
	}
}

func TestNoiseFromAnotherMeasurement(t *testing.T) {
	head := st.Head(2, 16, 16)
	header := func(measurement, first, second string) st.XML {
		return st.HeaderOf(head).Add("ismrmrdHeader", "<measurementInformation>"+measurement+"</measurementInformation>"+
			system("<coilLabel><coilName>"+first+"</coilName></coilLabel><coilLabel><coilName>"+second+"</coilName></coilLabel>"))
	}
	const needsNoise = "<measurementDependency><dependencyType>Noise</dependencyType><measurementID>7</measurementID></measurementDependency>"
	scan := st.Group{Name: "b", Header: header(needsNoise, "H2", "H1"), Lines: st.Lines(head)}
	noise := st.Group{Name: "a", Header: header("<measurementID>7</measurementID>", "H1", "H2"), Lines: noiseLines(5)}
	adjustment := noise
	adjustment.Header = noise.Header.Add("measurementInformation", "<protocolName>AdjCoilSens</protocolName>")
	adjustment.Lines = slices.Concat(noise.Lines, st.Lines(st.Scaled(head, 3)))

	for _, g := range []st.Group{noise, adjustment} {
		together := slice(t, open(t, st.Groups(t, g, scan)), 0)
		same(t, together, head)
		wantNoise(t, together, 1, 8, 4i, -4i, 2)

		alone, f := open(t, st.Groups(t, g)), open(t, st.Groups(t, scan))
		if !alone.Adjustment || alone.Images != nil || alone.Noise.ID != f.Header.NoiseID() {
			t.Fatalf("scan = %+v", alone.Scan)
		}
		must(t, f.UseNoise(alone.Noise, "a file"))
		wantNoise(t, slice(t, f, 0), 1, 8, 4i, -4i, 2)
		if open(t, st.MRD(t, header(needsNoise, "H1", "Knee"), scan.Lines)).UseNoise(alone.Noise, "a file") == nil {
			t.Error("the noise of another coil was accepted")
		}
	}
	second := scan
	second.Name = "c"
	refused(t, st.Groups(t, scan, second), "2 scans (b, c)")
}

func TestAveragesDoNotCancel(t *testing.T) {
	head := st.Head(2, 48, 48)
	// turned gives the image the phase angle + slope*x, for x from -1 to 1.
	turned := func(angle, slope float64) *ismrmrd.Slice {
		s := st.Scaled(head, 1)
		fft.Image(s.KSpace, 48, 48, fft.Inverse)
		s = st.Map(s, func(v complex64, _, _, col int) complex64 {
			return v * complex64(cmplx.Rect(1, angle+slope*float64(col-24)/24))
		})
		fft.Image(s.KSpace, 48, 48, fft.Forward)
		return s
	}
	averages := func(all ...*ismrmrd.Slice) (lines []acq) {
		for i, s := range all {
			lines = append(lines, st.Lines(s, func(a *acq) { a.Average = uint16(i) })...)
		}
		return lines
	}
	read := func(lines ...[]acq) *ismrmrd.Slice {
		return slice(t, open(t, st.MRD(t, st.HeaderOf(head), lines...)), 0)
	}
	sparse := func(s *ismrmrd.Slice) *ismrmrd.Slice { return st.Every(s, 3, 12) }

	s := read(noiseLines(5), averages(sparse(head), sparse(turned(math.Pi, 0)), sparse(turned(2, 0)), sparse(turned(-1, 0))))
	sameImage(t, s, sparse(head), 1e-5)
	wantNoise(t, s, 0.25, 2, -4i, 4i, 8)
	sameImage(t, read(st.Lines(head), st.Lines(turned(3, 0))), head, 1e-5) // the counter was never set
	sameImage(t, read(averages(head, turned(1, 4), turned(-2, -3))), head, 0.01)

	const sigma = 0.05 * phantom.Brightness
	for _, signal := range []complex64{0, 1} { // aligning must not make noise add up
		clean, power := st.Scaled(head, signal), 0.0
		s := read(averages(st.Noisy(clean, sigma, 1), st.Noisy(clean, sigma, 2), st.Noisy(clean, sigma, 3), st.Noisy(clean, sigma, 4)))
		for i, v := range s.KSpace {
			power += math.Pow(cmplx.Abs(complex128(v-clean.KSpace[i])), 2) / float64(2*len(s.KSpace))
		}
		if ratio := math.Sqrt(power) / (sigma / 2); math.Abs(ratio-1) > 0.05 {
			t.Errorf("signal %v: the noise of four averages is %.2f times half that of one", signal, ratio)
		}
	}
}

// On a padded grid, white noise in the stored samples has the variance that Noise states.
func TestNoiseFollowsPadding(t *testing.T) {
	stored, fine := st.Noisy(st.Scaled(st.Head(2, 64, 64), 0), 1, 2), st.Millimetre(64, 64)
	fine.X, fine.Y = 96, 128
	s := slice(t, open(t, st.MRD(t, st.Header(st.Millimetre(64, 64), fine, 63, 32), noiseLines(5), st.Lines(stored))), 0)
	power := 0.0
	for _, v := range s.KSpace {
		power += math.Pow(cmplx.Abs(complex128(v)), 2) / float64(len(stored.KSpace))
	}
	wantNoise(t, s, power/2, 2, -4i, 4i, 8)
}
