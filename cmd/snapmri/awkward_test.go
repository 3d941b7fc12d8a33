package main

import (
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"snapmri/internal/batch"
	"snapmri/internal/fft"
	"snapmri/internal/phantom"
	"snapmri/internal/result"
	st "snapmri/internal/scantest"
	"snapmri/ismrmrd"
)

// These tests take awkward files through the whole command. Package ismrmrd tests how each is read.

const thermal = 0.005 * phantom.Brightness

// picture is the first image of a result.
type picture struct {
	result.Result
	image, uncertainty []float32
}

// pictureOf reconstructs a file. Whatever it holds, every pixel must be finite.
func pictureOf(t *testing.T, path string, flags ...string) picture {
	t.Helper()
	out := t.TempDir()
	snapmri(t, exitDone, append([]string{"recon", path, "--out", out, "--format", "h5", "--device", "cpu", "--draws", "4"}, flags...)...)
	p := picture{Result: openResult(t, filepath.Join(out, filepath.Base(path)))}
	var err error
	p.image, p.uncertainty, err = p.Pixels(0)
	must(t, err)
	if slices.ContainsFunc(slices.Concat(p.image, p.uncertainty), func(v float32) bool { return !(v >= 0 && v <= math.MaxFloat32) }) {
		t.Fatal("a pixel is negative or not finite")
	}
	return p
}

func asFastMRI(t *testing.T, s *ismrmrd.Slice) string {
	return st.FastMRI(t, st.HeaderOf(s), s.Measured, s)
}

func asMRD(t *testing.T, s *ismrmrd.Slice) string { return st.MRD(t, st.HeaderOf(s), st.Lines(s)) }

func wantNear(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if d := st.Distance(got, want); !(d <= tolerance) {
		t.Errorf("%s is off by %.3g, more than %.3g", what, d, tolerance)
	}
}

// wantUnfolded checks that a picture of sparse is clearly nearer to full than zero filling is.
func wantUnfolded(t *testing.T, what string, p picture, sparse, full *ismrmrd.Slice) {
	t.Helper()
	truth := full.RootSumOfSquares()
	wantNear(t, what, p.image, truth, 0.6*st.Distance(sparse.RootSumOfSquares(), truth))
}

// inImage changes the coil images of s.
func inImage(s *ismrmrd.Slice, change func(v complex64, coil, row, col int) complex64) *ismrmrd.Slice {
	s = st.Scaled(s, 1)
	fft.Image(s.KSpace, s.Rows, s.Cols, fft.Inverse)
	s = st.Map(s, change)
	fft.Image(s.KSpace, s.Rows, s.Cols, fft.Forward)
	return s
}

func TestAwkwardSizesKeepAPointOnItsPixel(t *testing.T) {
	for n := 64; n <= 67; n++ {
		const row, col, turnedRow, turnedCol = 25, 38, 33, 20
		lit := inImage(st.Head(4, n, n), func(v complex64, _, r, c int) complex64 {
			switch {
			case r == row && c == col:
				return 12 * v
			case r == turnedRow && c == turnedCol:
				return v * complex64(cmplx.Rect(1, 2))
			}
			return v
		})
		p := pictureOf(t, asMRD(t, st.Every(st.Noisy(lit, thermal, 1), 2, 15+n%2)), "--save-draws")
		if peak := slices.Index(p.image, slices.Max(p.image)); peak != row*n+col {
			t.Errorf("size %d: the point is at (%d, %d)", n, peak/n, peak%n)
		}
		draw, err := p.Draw(0, 0)
		must(t, err)
		// The maps take up the smooth part of the phase, which leaves the tissue around the point real.
		if turn := cmplx.Phase(complex128(draw[turnedRow*n+turnedCol])); math.Abs(turn-2) > 0.4 {
			t.Errorf("size %d: the point's phase is %.2f, want 2", n, turn)
		}
	}
}

func TestAwkwardLayoutsAndMasksGiveOneImage(t *testing.T) {
	full := st.Noisy(st.Head(6, 96, 48), thermal, 1)
	full.Height = 80
	sparse := st.Keep(full, func(col int) bool { return col%5 == 1 || col%5 == 3 || col >= 18 && col < 30 })
	minusZero := st.Map(sparse, func(v complex64, _, _, _ int) complex64 { return -(0 - v) })
	want := pictureOf(t, asFastMRI(t, sparse))
	wantUnfolded(t, "the image", want, sparse, full)
	for name, path := range map[string]string{"ISMRMRD": asMRD(t, sparse), "no mask": st.FastMRI(t, st.HeaderOf(full), nil, minusZero)} {
		got := pictureOf(t, path)
		wantNear(t, name, got.image, want.image, 1e-6)
		wantNear(t, name+" uncertainty", got.uncertainty, want.uncertainty, 1e-6)
	}
	wantNear(t, "a fully sampled scan", pictureOf(t, asMRD(t, full)).image, full.RootSumOfSquares(), 1e-4)
}

func TestAwkwardBatchOfCoilsSizesAndStrayFiles(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	want := map[string]batch.Status{"notes.h5": batch.Failed, "noise.h5": batch.Ignored}
	must(t, os.WriteFile(filepath.Join(in, "notes.h5"), []byte("not HDF5"), 0o666))
	head := st.Head(2, 16, 16)
	must(t, os.Rename(st.MRD(t, st.HeaderOf(head), st.Lines(st.Noisy(head, 1, 1), st.Flagged(19))), filepath.Join(in, "noise.h5")))
	scans := map[string]*ismrmrd.Slice{}
	for i, coils := range []int{4, 15, 20, 128} {
		name, save := fmt.Sprint(coils, ".h5"), asMRD
		if i%2 == 1 {
			name, save = fmt.Sprint(coils, ".mrd"), asFastMRI
		}
		scans[name], want[name] = st.Noisy(st.Head(coils, 40+i, 54-3*i), thermal, 1), batch.Done
		must(t, os.Rename(save(t, st.Every(scans[name], 2, 12)), filepath.Join(in, name)))
	}
	stdout, _ := snapmri(t, exitFailed, "recon", in, "--out", out, "--json", "--device", "cpu", "--draws", "4", "--format", "h5")
	for name, status := range want {
		o := outcomes(t, stdout)[filepath.Join(in, name)]
		if o.Status != status {
			t.Fatalf("%s: %+v, want %s", name, o, status)
		}
		if full := scans[name]; full != nil {
			image, _, err := openResult(t, o.Outputs[0]).Pixels(0)
			must(t, err)
			wantUnfolded(t, name, picture{image: image}, st.Every(full, 2, 12), full)
		}
	}
}

func TestAwkwardScaleChangesNothingElse(t *testing.T) {
	s := st.Every(st.Noisy(st.Head(4, 40, 40), thermal, 1), 2, 12)
	want := pictureOf(t, asFastMRI(t, s))
	for _, scale := range []float32{1e-6, 1e6} {
		got := pictureOf(t, asFastMRI(t, st.Scaled(s, complex(scale, 0))))
		for i := range got.image {
			got.image[i], got.uncertainty[i] = got.image[i]/scale, got.uncertainty[i]/scale
		}
		wantNear(t, "the image", got.image, want.image, 0.005)
		wantNear(t, "the uncertainty", got.uncertainty, want.uncertainty, 0.03)
	}
}

func TestAwkwardDarkAnatomySurvives(t *testing.T) {
	const n = 48
	full := st.Noisy(inImage(st.Head(6, n, n), func(v complex64, _, row, _ int) complex64 {
		if row < n/3 {
			return v / 30
		}
		return v
	}), thermal/10, 1)
	p, truth := pictureOf(t, asFastMRI(t, st.Every(full, 2, 14))), full.RootSumOfSquares()
	wantNear(t, "the dark third", p.image[:n*n/3], truth[:n*n/3], 0.3)
	if slices.Min(p.uncertainty) <= 0 {
		t.Error("a pixel has no uncertainty")
	}
}

func TestAwkwardCentres(t *testing.T) {
	const n = 64
	head := st.Noisy(st.Head(6, n, n), thermal, 1)
	shifted := st.Map(head, func(_ complex64, coil, row, col int) complex64 { return head.KSpace[(coil*n+(row+8)%n)*n+(col+5)%n] })
	sparse := st.Every(shifted, 2, 20)
	wantUnfolded(t, "an echo off centre", pictureOf(t, asFastMRI(t, sparse)), sparse, head)

	sparse, space := st.Keep(st.Every(head, 2, 16), func(col int) bool { return col >= 16 }), st.Millimetre(n, n)
	lines := st.Lines(sparse, func(a *st.Acquisition) { a.Step -= 16 })
	right := pictureOf(t, st.MRD(t, st.Header(space, space, 47, 16), lines))
	wantNear(t, "partial Fourier", right.image, head.RootSumOfSquares(), st.Distance(sparse.RootSumOfSquares(), head.RootSumOfSquares()))
	wantNear(t, "a wrong centre", pictureOf(t, st.MRD(t, st.Header(space, space, 47, 30), lines)).image, right.image, 0.05)
}

func TestAwkwardPixelsAreInterpolated(t *testing.T) {
	full := st.Noisy(st.Head(6, 48, 40), thermal, 1)
	encoded, recon := st.Millimetre(48, 40), st.Space{X: 88, Y: 72, Z: 1, FOVX: 44, FOVY: 36, FOVZ: 5}
	read := func(s *ismrmrd.Slice) picture {
		return pictureOf(t, st.MRD(t, st.Header(encoded, recon, 39, 20), st.Lines(s)))
	}
	fine, sparse := read(full), st.Every(full, 2, 12)
	full.Height, full.Width = 44, 36
	var everySecond []float32
	for i, v := range fine.image {
		if i/72%2 == 0 && i%2 == 0 {
			everySecond = append(everySecond, v)
		}
	}
	wantNear(t, "every second pixel", everySecond, full.RootSumOfSquares(), 1e-4)
	wantNear(t, "the undersampled image", read(sparse).image, fine.image, 0.15)
	if spacing := fine.Info().Images[0].Spacing; spacing != [3]float64{0.5, 0.5, 5} {
		t.Errorf("spacing = %v", spacing)
	}
}

func TestAwkwardReferenceLinesAndAverages(t *testing.T) {
	head := st.Head(6, 48, 48)
	header, sparse := st.HeaderOf(head), st.Every(st.Noisy(head, thermal, 1), 2, 0)
	contrast := inImage(head, func(v complex64, _, _, _ int) complex64 { // flatter, and in another phase
		return v * complex(0, float32(math.Sqrt(phantom.Brightness/(cmplx.Abs(complex128(v))+phantom.Brightness))))
	})
	reference := st.Lines(st.Keep(st.Noisy(contrast, thermal, 2), func(col int) bool { return col >= 14 && col < 34 }), st.Flagged(20))
	bodyCoil := st.Lines(st.Head(2, 16, 16))
	wantUnfolded(t, "separate reference lines", pictureOf(t, st.MRD(t, header.Mode("separate"), bodyCoil, reference, st.Lines(sparse))), sparse, head)

	const sigma = 4 * thermal
	lines := st.Lines(st.Noisy(st.Scaled(head, 0), sigma, 9), st.Flagged(19))
	for i, phase := range []complex64{1, -1, 1i, -1i} {
		lines = append(lines, st.Lines(st.Noisy(st.Scaled(head, phase), sigma, uint64(i)), func(a *st.Acquisition) { a.Average = uint16(i) })...)
	}
	p := pictureOf(t, st.MRD(t, header, lines))
	wantNear(t, "four averages", p.image, st.Noisy(head, sigma/2, 5).RootSumOfSquares(), 0.06)
	if noise := p.Info().Images[0].Noise; math.Abs(noise/(sigma/2)-1) > 0.05 {
		t.Errorf("noise = %g, want %g", noise, sigma/2)
	}
}

func TestAwkwardEmptySlicesAndDeadCoils(t *testing.T) {
	head := st.Head(6, 48, 48)
	zeros := st.Every(st.Scaled(head, 0), 3, 12)
	if p := pictureOf(t, asFastMRI(t, zeros)); slices.Max(p.image) > 1e-12*phantom.Brightness {
		t.Errorf("a slice of zeros reaches %g", slices.Max(p.image))
	}
	noise := st.Noisy(st.Scaled(head, 0), 1, 1)
	if p, most := pictureOf(t, asFastMRI(t, st.Every(noise, 3, 12))), slices.Max(noise.RootSumOfSquares()); slices.Max(p.image) > most {
		t.Errorf("pure noise reaches %g, and only %g when fully sampled", slices.Max(p.image), most)
	}
	dead := st.Map(st.Noisy(head, thermal, 1), func(v complex64, coil, _, _ int) complex64 { return v * complex(float32(min(1, coil)), 0) })
	sparse := st.Every(dead, 2, 12)
	noiseScan := st.Lines(st.Map(noise, func(v complex64, coil, _, _ int) complex64 { return v * complex(thermal*float32(min(1, coil)), 0) }), st.Flagged(19))
	wantUnfolded(t, "a dead coil", pictureOf(t, asFastMRI(t, sparse)), sparse, dead)
	wantUnfolded(t, "a dead coil in the noise scan too", pictureOf(t, st.MRD(t, st.HeaderOf(head), noiseScan, st.Lines(sparse))), sparse, dead)
}

func TestAwkwardRefusalsLeaveNoResult(t *testing.T) {
	head := st.Head(2, 16, 32)
	header := st.HeaderOf(head)
	for path, want := range map[string]string{
		st.FastMRI(t, header, nil, head, head, st.Scaled(head, complex(float32(math.NaN()), 0))): "NaN",
		st.MRD(t, header, st.Lines(st.Every(head, 2, 0))):                                        "no usable centre",
		st.MRD(t, header.Replace("cartesian", "radial"), st.Lines(head)):                         "radial",
	} {
		out := t.TempDir()
		_, message := snapmri(t, exitFailed, "recon", path, "--out", out, "--device", "cpu", "--draws", "2", "--quiet")
		wantText(t, message, path, want)
		wantFiles(t, out, "")
	}
	_, message := snapmri(t, exitFailed, "recon", asFastMRI(t, head), "--out", t.TempDir(), "--accel", "8", "--mask", "equispaced")
	wantText(t, message, "no usable centre", "--center-lines")
}

// Simultaneous multi-slice that the header does not show: a second slice, shifted by half the field
// of view, lies on the first, whose coil maps come from reference lines of its own.
func TestAwkwardHiddenSamplingIsFlagged(t *testing.T) {
	const n = 48
	head := st.Head(8, n, n)
	both := st.Every(st.Noisy(st.Map(head, func(v complex64, coil, row, col int) complex64 {
		return v + head.KSpace[((coil+3)%8*n+row)*n+col]*complex(float32(1-col/2%2*2), 0)
	}), thermal, 1), 2, 0)
	reference := st.Lines(st.Keep(st.Noisy(head, thermal, 2), func(col int) bool { return col >= 14 && col < 34 }), st.Flagged(20))
	if image := pictureOf(t, st.MRD(t, st.HeaderOf(head).Mode("separate"), reference, st.Lines(both))).Info().Images[0]; !image.Flagged {
		t.Errorf("a misfit of %.2f was not flagged", image.Misfit)
	}
}

func TestGeneratedSheppLoganMatchesItsPhantom(t *testing.T) {
	for name, args := range map[string][]string{
		"fully sampled": nil, "pooled": {"-a", "2"}, "calibration and noise": {"-a", "3", "-w", "20", "-C"},
	} {
		path := st.Generate(t, append(args, "-m", "64", "-n", "0.005")...)
		wantNear(t, name, pictureOf(t, path).image, st.SheppLogan(t, path), 0.1)
	}
}
