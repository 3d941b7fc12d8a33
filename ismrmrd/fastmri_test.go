package ismrmrd_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"snapmri/internal/hdf5"
	st "snapmri/internal/scantest"
	"snapmri/ismrmrd"
)

func TestWrittenFilesReadBack(t *testing.T) {
	full := st.Keep(st.Head(3, 32, 25), func(col int) bool { return col >= 3 && col < 22 })
	full.Band, full.Height, full.Width = [2]int{3, 22}, 16, 20
	for _, s := range []*ismrmrd.Slice{full, st.Every(full, 3, 6)} {
		path, spacing := filepath.Join(t.TempDir(), "a.h5"), [3]float64{0.5, 0.75, 3}
		must(t, ismrmrd.WriteFastMRI(path, "CORPD", []ismrmrd.Image{{Spacing: spacing}, {}}, func(i int) (*ismrmrd.Slice, error) {
			return st.Scaled(s, complex(float32(i), 0)), nil
		}))
		f := open(t, path)
		same(t, slice(t, f, 1), s)
		same(t, slice(t, f, 0), st.Scaled(s, 0)) // a slice of zeros has the sampling of the others
		if f.Acquisition != "CORPD" || f.Images[1].Spacing != spacing || f.HasTarget != (s == full) || f.HasTarget != (f.Accel == 1) {
			t.Errorf("scan = %+v", f.Scan)
		}
		if target, err := f.Target(1); f.HasTarget && !slices.Equal(target, s.RootSumOfSquares()) || f.HasTarget != (err == nil) {
			t.Errorf("the target differs: %v", err)
		}
	}
}

func TestBandAndMeasuredColumns(t *testing.T) {
	head, space := st.Head(2, 16, 64), st.Millimetre(16, 64)
	between := func(first, end int) func(int) bool { return func(col int) bool { return first <= col && col < end } }
	uneven := func(col int) bool {
		return slices.Contains([]int{9, 12, 16, 19, 23, 40, 43, 47, 50}, col) || col >= 28 && col < 36
	}
	padded, whole := st.Header(space, space, 47, 24), st.HeaderOf(head)
	for name, c := range map[string]struct {
		header     st.XML
		data, mask func(int) bool
		gap        complex64
		band       [2]int
	}{
		"padding is not undersampling": {header: padded, data: between(8, 56), band: [2]int{8, 56}},
		"mask set in the padding":      {header: padded, data: between(8, 56), mask: between(0, 64), band: [2]int{8, 56}},
		"rounding in the padding":      {header: padded, data: between(8, 56), gap: 1e-12, band: [2]int{8, 56}},
		"uneven gaps, stored mask":     {header: padded, data: uneven, mask: uneven, gap: 1, band: [2]int{8, 56}},
		"mask set on empty columns":    {header: padded, data: uneven, mask: between(0, 64), band: [2]int{8, 56}},
		"uneven gaps of minus zero":    {header: padded, data: uneven, gap: complex(float32(math.Copysign(0, -1)), 0), band: [2]int{8, 56}},
		"padding that is not stated":   {header: whole, data: between(8, 56), band: [2]int{8, 56}},
		"partial Fourier, stated":      {header: st.Header(space, space, 39, 32), data: between(0, 40), band: [2]int{0, 40}},
		"partial Fourier, not stated":  {header: whole, data: between(0, 40), band: [2]int{0, 64}},
		"wrong centre in the header":   {header: st.Header(space, space, 47, 30), data: between(8, 56), band: [2]int{8, 56}},
		"centre never set":             {header: st.Header(space, space, 63, 0), data: between(0, 64), band: [2]int{0, 64}},
		"no header":                    {data: between(0, 64), band: [2]int{0, 64}},
	} {
		t.Run(name, func(t *testing.T) {
			want := st.Keep(head, c.data)
			want.Band = c.band
			var mask []bool
			if c.mask != nil {
				mask = st.Keep(head, c.mask).Measured
			}
			stored := st.Map(want, func(v complex64, _, _, col int) complex64 {
				if c.data(col) {
					return v
				}
				return c.gap
			})
			same(t, slice(t, open(t, st.FastMRI(t, c.header, mask, stored)), 0), want)
		})
	}
}

func TestEachSliceHasItsOwnSampling(t *testing.T) {
	head := st.Head(2, 16, 32)
	first, second := st.Every(head, 2, 8), st.Every(head, 3, 10)
	f := open(t, st.FastMRI(t, st.HeaderOf(head), nil, first, second))
	same(t, slice(t, f, 0), first)
	same(t, slice(t, f, 1), second)
}

func TestHolesOnBothAxesAreRefused(t *testing.T) {
	s := st.Map(st.Head(2, 32, 32), func(v complex64, _, row, col int) complex64 { return v * complex(float32((row+col)%2), 0) })
	refused(t, st.FastMRI(t, st.HeaderOf(s), nil, s), "two axes")
}

func TestOutputSize(t *testing.T) {
	s := st.Head(1, 64, 27)
	for recon, want := range map[[2]int][2]int{{32, 20}: {32, 20}, {40, 40}: {27, 27}, {80, 27}: {64, 27}, {0, 0}: {64, 27}} {
		f := open(t, st.FastMRI(t, st.Header(st.Millimetre(64, 27), st.Millimetre(recon[0], recon[1]), 26, 13), nil, s))
		if [2]int{f.Height, f.Width} != want {
			t.Errorf("reconSpace %v gives %d x %d, want %v", recon, f.Height, f.Width, want)
		}
	}
}

func TestSingleCoilFileAndItsTarget(t *testing.T) {
	s, path := st.Head(1, 32, 24), filepath.Join(t.TempDir(), "a.h5")
	target := slices.Repeat([]float32{2}, 10*12)
	file, err := hdf5.Create(path)
	must(t, err)
	must(t, file.Write("kspace", s.KSpace, 1, 32, 24))
	must(t, file.Write("ismrmrd_header", string(st.HeaderOf(s))))
	must(t, file.Write("reconstruction_esc", target, 1, 10, 12))
	must(t, file.Write("reconstruction_rss", make([]float32, 10*12), 1, 10, 12))
	must(t, file.Close())
	f := open(t, path)
	s.Height, s.Width = 10, 12 // the target's shape wins over the header
	same(t, slice(t, f, 0), s)
	if got, err := f.Target(0); !slices.Equal(got, target) {
		t.Errorf("target = %v, %v", got, err)
	}
}

func TestComplexMask(t *testing.T) {
	head, path := st.Head(2, 16, 8), filepath.Join(t.TempDir(), "a.h5")
	file, err := hdf5.Create(path)
	must(t, err)
	must(t, file.Write("kspace", head.KSpace, 1, 2, 16, 8))
	must(t, file.Write("mask", []complex64{1, 0, 1, 1, 1i, 1, 1, 1}))
	must(t, file.Close())
	same(t, slice(t, open(t, path), 0), st.Keep(head, func(col int) bool { return col != 1 }))
}
