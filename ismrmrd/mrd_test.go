package ismrmrd_test

import (
	"math"
	"os"
	"slices"
	"testing"

	"snapmri/internal/fft"
	st "snapmri/internal/scantest"
	"snapmri/ismrmrd"
)

type acq = st.Acquisition

func TestLinesThatAreNotImageDataAreLeftOut(t *testing.T) {
	want := st.Head(16, 16, 16)
	lines := slices.Concat(st.Lines(st.Head(2, 64, 140)), st.Lines(want)) // the body coil comes first, and has more data
	for _, flag := range []int{23, 24, 26, 27, 28, 29, 30, 31} {
		lines = append(lines, st.Lines(st.Scaled(want, 9), st.Flagged(flag))[7])
	}
	f := open(t, st.Groups(t, st.Group{Name: "other name", Header: st.HeaderOf(want), Lines: lines}))
	same(t, slice(t, f, 0), want)
	noted(t, f, "140 lines with other channels")
	refused(t, st.MRD(t, st.HeaderOf(want), st.Lines(want, st.Flagged(54))), "compressed")
}

func TestUnfinishedImagesAreLeftOut(t *testing.T) {
	head := st.Head(2, 16, 64)
	edge := st.Lines(st.Keep(head, func(col int) bool { return col < 10 }), func(a *acq) { a.Repetition = 1 })
	f := open(t, st.MRD(t, st.HeaderOf(head), st.Lines(head), edge))
	if len(f.Images) != 1 {
		t.Fatalf("%d images", len(f.Images))
	}
	same(t, slice(t, f, 0), head)
	noted(t, f, "1 of 2 images were left out")

	edges := st.Lines(st.Keep(head, func(col int) bool { return col < 10 || col >= 54 }))
	refused(t, st.MRD(t, st.HeaderOf(head), edges), "no image has a line near")
}

func TestOversamplingThatTheHeaderOmits(t *testing.T) {
	want, space := st.Head(2, 32, 16), st.Millimetre(16, 16)
	want.Height = 16
	f := open(t, st.MRD(t, st.Header(space, space, 15, 8), st.Lines(want)))
	same(t, slice(t, f, 0), want)
	noted(t, f, "taken as oversampled")
}

func TestReadoutIsPlaced(t *testing.T) {
	head := st.Head(2, 32, 16)
	eachChannel := func(change func([]complex64) []complex64) func(*acq) {
		return func(a *acq) {
			for i := range a.Data {
				a.Data[i] = change(a.Data[i])
			}
		}
	}
	reverse := eachChannel(func(v []complex64) []complex64 { slices.Reverse(v); return v })
	junk := eachChannel(func(v []complex64) []complex64 { return slices.Concat([]complex64{9, 9, 9}, v, []complex64{9}) })
	for name, edits := range map[string][]func(*acq){
		"reversed":             {reverse, st.Flagged(22)},
		"negative read_dir":    {func(a *acq) { a.ReadDir, a.PhaseDir = [3]float32{-1, 0, 0}, [3]float32{0, 1, 0} }},
		"discarded samples":    {junk, func(a *acq) { a.DiscardPre, a.DiscardPost, a.Centre = 3, 1, 19 }},
		"reversed and discard": {reverse, junk, st.Flagged(22), func(a *acq) { a.DiscardPre, a.DiscardPost, a.Centre = 3, 1, 17 }},
		"centre never set":     {func(a *acq) { a.Centre = 0 }},
		"wrong centre":         {func(a *acq) { a.Centre = 11 }},
	} {
		t.Run(name, func(t *testing.T) {
			same(t, slice(t, open(t, st.MRD(t, st.HeaderOf(head), st.Lines(head, edits...))), 0), head)
		})
	}

	late := st.Lines(head, eachChannel(func(v []complex64) []complex64 { return v[10:] }), func(a *acq) { a.Centre = 6 })
	f := open(t, st.MRD(t, st.HeaderOf(head), late))
	same(t, slice(t, f, 0), st.Map(head, func(v complex64, _, row, _ int) complex64 { return v * complex(float32(min(1, row/10)), 0) }))
	noted(t, f, "10 of 32 readout samples")

	refused(t, st.MRD(t, st.HeaderOf(head), st.Lines(head, func(a *acq) { a.Flags = uint64(a.Step%2) << 21 })), "EPI")
}

func TestLinesArePlaced(t *testing.T) {
	head, space := st.Head(2, 16, 64), st.Millimetre(16, 64)
	for name, c := range map[string]struct {
		first, end, centre int
		band               [2]int
		note               string
	}{
		"low resolution":               {8, 56, 24, [2]int{8, 56}, ""},
		"partial Fourier":              {20, 64, 12, [2]int{1, 64}, ""},
		"partial Fourier, late":        {4, 42, 28, [2]int{4, 61}, ""},
		"wrong centre":                 {8, 56, 10, [2]int{8, 56}, "line 24, where the echo is"},
		"wrong centre, every line":     {0, 64, 30, [2]int{0, 64}, ""},
		"wrong centre, partial":        {22, 64, 21, [2]int{1, 64}, "line 10, where the echo is"},
		"centre outside the lines":     {8, 56, 200, [2]int{8, 56}, ""},
		"centre never set, with lines": {0, 64, 0, [2]int{0, 64}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			want := st.Keep(head, func(col int) bool { return c.first <= col && col < c.end })
			want.Band = c.band
			f := open(t, st.MRD(t, st.Header(space, space, c.end-c.first-1, c.centre), st.Lines(want, func(a *acq) { a.Step -= uint16(c.first) })))
			same(t, slice(t, f, 0), want)
			noted(t, f, c.note)
		})
	}
	t.Run("echo off centre", func(t *testing.T) {
		want := st.Map(head, func(_ complex64, coil, row, col int) complex64 { return head.KSpace[(coil*16+row)*64+(col+7)%64] })
		want = st.Keep(want, func(col int) bool { return col >= 8 && col < 56 })
		want.Band = [2]int{8, 56}
		same(t, slice(t, open(t, st.MRD(t, st.Header(space, space, 47, 24), st.Lines(want, func(a *acq) { a.Step -= 8 }))), 0), want)
	})
}

// disc returns the k-space of a disc of brightness 1 and 100 mm across, on a grid with the given field of view.
func disc(space st.Space) *ismrmrd.Slice {
	return st.Map(st.Head(1, space.X, space.Y), func(_ complex64, _, row, col int) complex64 {
		k := 1e-9 + 2*math.Pi*50*math.Hypot(float64(row-space.X/2)/space.FOVX, float64(col-space.Y/2)/space.FOVY)
		return complex(float32(2*math.Pi*50*50*math.J1(k)/k*math.Sqrt(float64(space.X*space.Y))/(space.FOVX*space.FOVY)), 0)
	})
}

func TestObjectKeepsItsSizeAndBrightness(t *testing.T) {
	recon := st.Space{X: 512, Y: 432, Z: 1, FOVX: 240, FOVY: 202.5, FOVZ: 4}
	for name, encoded := range map[string]st.Space{
		"interpolated":       {X: 512, Y: 228, Z: 1, FOVX: 480, FOVY: 202.5, FOVZ: 4},
		"phase oversampling": {X: 512, Y: 228, Z: 1, FOVX: 480, FOVY: 263.25, FOVZ: 4},
		"finer than wanted":  {X: 640, Y: 228, Z: 1, FOVX: 240, FOVY: 202.5, FOVZ: 4},
	} {
		lines := st.Lines(st.Keep(disc(encoded), func(col int) bool { return col >= 20 && col < 209 }), func(a *acq) { a.Step -= 20 })
		f := open(t, st.MRD(t, st.Header(encoded, recon, 188, 94), lines))
		image, spacing := slice(t, f, 0).RootSumOfSquares(), f.Images[0].Spacing
		var height, width float64
		for i, v := range image {
			if v > 0.5 && i%432 == 216 {
				height += spacing[0]
			}
			if v > 0.5 && i/432 == 256 {
				width += spacing[1]
			}
		}
		if middle := image[240*432+200]; f.Height != 512 || f.Width != 432 || f.Accel != 1 ||
			math.Abs(height-100) > 0.6 || math.Abs(width-100) > 0.6 || math.Abs(float64(middle)-1) > 0.02 {
			t.Errorf("%s: %.1f x %.1f mm at brightness %g in %d x %d pixels, x%g", name, height, width, middle, f.Height, f.Width, f.Accel)
		}
	}
}

func TestImagesAreSortedAlongTheNormal(t *testing.T) {
	head := st.Head(1, 16, 16)
	for name, dirs := range map[string][3][3]float32{
		"axial, left-handed": {{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
		"sagittal":           {{0, 0, 1}, {0, 1, 0}, {-1, 0, 0}},
		"oblique":            {{0.6, 0, -0.8}, {0, 1, 0}, {0.8, 0, 0.6}},
	} {
		var lines []acq
		heights := []float32{-10, 0, 10, -5, 5} // interleaved
		for i := range 10 {
			counter, contrast := i/2, i%2
			lines = append(lines, st.Lines(st.Scaled(head, complex(heights[counter], float32(contrast))), func(a *acq) {
				a.Slice, a.Contrast, a.ReadDir, a.PhaseDir, a.SliceDir = uint16(counter), uint16(contrast), dirs[0], dirs[1], dirs[2]
				for axis := range a.Position {
					a.Position[axis], a.Table[axis] = 7+heights[counter]*dirs[2][axis], -1000
				}
			})...)
		}
		f := open(t, st.MRD(t, st.HeaderOf(head), lines))
		for i, image := range f.Images {
			height := float32(i%5*5 - 10)
			same(t, slice(t, f, i), st.Scaled(head, complex(height, float32(i/5))))
			for axis, got := range image.Position {
				if math.Abs(got-float64(7+height*dirs[2][axis]))+math.Abs(image.SliceDir[axis]-float64(dirs[2][axis])) > 1e-5 ||
					image.Contrast != i/5 || heights[image.Slice] != height {
					t.Errorf("%s: image %d = %+v", name, i, image)
				}
			}
		}
	}
}

func TestEveryCounterMakesItsOwnImage(t *testing.T) {
	head := st.Head(1, 16, 16)
	var lines []acq
	for i, c := range []st.Counters{{Repetition: 1}, {Phase: 1}, {Contrast: 1}, {Set: 1}, {Slice: 1}, {}} {
		lines = append(lines, st.Lines(st.Scaled(head, complex(float32(6-i), 0)), func(a *acq) {
			c.Step, c.Segment = a.Step, a.Step%4
			a.Counters = c
		})...)
	}
	f := open(t, st.MRD(t, st.HeaderOf(head), lines))
	for i, want := range []ismrmrd.Image{{}, {Slice: 1}, {Set: 1}, {Contrast: 1}, {Phase: 1}, {Repetition: 1}} {
		same(t, slice(t, f, i), st.Scaled(head, complex(float32(i+1), 0)))
		if want.Spacing = [3]float64{1, 1, 5}; f.Images[i] != want {
			t.Errorf("image %d = %+v", i, f.Images[i])
		}
	}
}

func TestPositionFollowsAnOddCrop(t *testing.T) {
	s := st.Head(1, 32, 16)
	s.Height = 15 // its middle row, 7, is row 15 of the grid, whose own middle is 16
	f := open(t, st.MRD(t, st.HeaderOf(s), st.Lines(s, func(a *acq) { a.ReadDir, a.PhaseDir = [3]float32{1, 0, 0}, [3]float32{0, 1, 0} })))
	if got := f.Images[0]; got.Position != [3]float64{-1, 0, 0} || got.SliceDir != [3]float64{0, 0, 1} {
		t.Errorf("image = %+v", got)
	}
}

func TestSlabBecomesSlices(t *testing.T) {
	const depth = 10
	full := st.Head(2, 16, 32)
	weights := make([]complex64, depth) // slice z is the head times z+1
	for z := range weights {
		weights[z] = complex(float32(z+1), 0)
	}
	fft.Rows(weights, depth, fft.Forward)
	slab := func(s *ismrmrd.Slice, keep func(z int) bool, edits ...func(*acq)) (lines []acq) {
		for z, weight := range weights {
			if keep(z) {
				lines = append(lines, st.Lines(st.Scaled(s, weight), append(edits, func(a *acq) {
					a.Partition, a.ReadDir, a.PhaseDir = uint16(z), [3]float32{1, 0, 0}, [3]float32{0, 1, 0}
				})...)...)
			}
		}
		return lines
	}
	all := func(int) bool { return true }
	encoded, recon := st.Millimetre(16, 32), st.Millimetre(16, 32)
	encoded.Z, encoded.FOVZ, recon.Z, recon.FOVZ = depth, 2*depth, 8, 16 // slice oversampling
	header, head := st.Header(encoded, recon, 31, 16), st.Every(full, 2, 12)
	f := open(t, st.MRD(t, header, slab(head, all)))
	if len(f.Images) != 8 {
		t.Fatalf("%d images", len(f.Images))
	}
	for _, z := range []int{7, 0, 3} {
		sameImage(t, slice(t, f, z), st.Scaled(head, complex(float32(z+2), 0)), 1e-5)
		if got := f.Images[z]; got.Slice != z || got.Position != [3]float64{0, 0, float64(2*z - 8)} || got.Spacing[2] != 2 {
			t.Errorf("image %d = %+v", z, got)
		}
	}

	// Calibration lines that cover the central partitions only are not image data.
	extra := st.Keep(full, func(col int) bool { return col%2 == 1 && col > 9 && col < 23 })
	s := slice(t, open(t, st.MRD(t, header.Mode("embedded"), slab(st.Every(full, 2, 0), all),
		slab(extra, func(z int) bool { return z >= 3 && z < 8 }, st.Flagged(20)))), 4)
	sameImage(t, s, st.Scaled(st.Every(full, 2, 0), 6), 1e-5)
	if s.Reference == nil || slices.Contains(s.Reference.Measured[11:22], false) {
		t.Errorf("reference = %v", s.Reference)
	}

	refused(t, st.MRD(t, header, slab(head, func(z int) bool { return z%2 == 1 })), "two axes")
}

func TestMRDLimits(t *testing.T) {
	s := st.Head(1, 16, 16)
	huge := st.Millimetre(16, 2049)
	refused(t, st.MRD(t, st.Header(huge, huge, 15, 8), st.Lines(s)), "limit of 4096 x 2048")
	refused(t, st.MRD(t, st.HeaderOf(s).Replace("<fieldOfView_mm><x>16", "<fieldOfView_mm><x>1e9"), st.Lines(s)), "fields of view")
	lines := slices.Repeat([]acq{{Data: [][]complex64{{1}}}}, ismrmrd.MaxImages+1)
	for i := range lines {
		lines[i].Slice, lines[i].Repetition = uint16(i%256), uint16(i/256)
	}
	refused(t, st.MRD(t, st.HeaderOf(s), lines), "limit of 65536")
}

func TestGeneratedSheppLogan(t *testing.T) {
	path := st.Generate(t, "-m", "32", "-c", "4", "-n", "0", "-C")
	want := st.SheppLogan(t, path)
	if d := st.Distance(slice(t, open(t, path), 0).RootSumOfSquares(), want); d > 1e-5 {
		t.Errorf("fully sampled: off by %g", d)
	}
	full := slice(t, open(t, path), 0)
	embedded := open(t, st.Generate(t, "-m", "32", "-c", "4", "-n", "0", "-a", "4", "-w", "12"))
	pooled := open(t, st.Generate(t, "-m", "32", "-c", "4", "-n", "0", "-a", "4"))
	for i := range 4 {
		same(t, slice(t, embedded, i), st.Keep(full, func(col int) bool { return col%4 == i || col >= 10 && col < 22 }))
		s := slice(t, pooled, i)
		if same(t, s, st.Keep(full, func(col int) bool { return col%4 == i })); !slices.Equal(s.Reference.KSpace, full.KSpace) {
			t.Errorf("repetition %d: the pooled lines differ", i)
		}
	}
	noisy := slice(t, open(t, st.Generate(t, "-m", "256", "-c", "2", "-n", "0.1", "-C")), 0)
	if variance := real(noisy.Noise[0]+noisy.Noise[3]) / 4; math.Abs(math.Sqrt(variance)/0.1-1) > 0.08 {
		t.Errorf("noise per real component = %g, want 0.1", math.Sqrt(variance))
	}
}

func TestSkyraSample(t *testing.T) {
	const path = "../../shared/data/mrd/skyra_r3_phantom.h5"
	if _, err := os.Stat(path); err != nil {
		t.Skip("needs the Skyra sample")
	}
	f := open(t, path)
	s := slice(t, f, 0)
	if s.Coils != 14 || s.Height != 192 || s.Width != 144 || s.Band != [2]int{18, 127} || s.Accel() != 109.0/68 || f.CentreLines != 49 || s.Noise == nil {
		t.Errorf("band %v, scan %+v", s.Band, f.Scan)
	}
}
