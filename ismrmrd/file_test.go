package ismrmrd_test

import (
	"errors"
	"math"
	"math/cmplx"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/fft"
	st "snapmri/internal/scantest"
	"snapmri/ismrmrd"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *ismrmrd.File {
	t.Helper()
	f, err := ismrmrd.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func slice(t testing.TB, f *ismrmrd.File, i int) *ismrmrd.Slice {
	t.Helper()
	s, err := f.Slice(i)
	must(t, err)
	return s
}

// refused checks that opening the file or reading it fails, in one line that holds want.
func refused(t *testing.T, path, want string) {
	t.Helper()
	f, err := ismrmrd.Open(path)
	if err == nil {
		for i := 0; i < len(f.Images) && err == nil; i++ {
			_, err = f.Slice(i)
		}
		must(t, f.Close())
	}
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("error = %v, want one line with %q", err, want)
	}
}

// same checks the samples and the sampling of a slice.
func same(t *testing.T, got, want *ismrmrd.Slice) {
	t.Helper()
	if !slices.Equal(got.KSpace, want.KSpace) {
		t.Error("the samples differ")
	}
	if !slices.Equal(got.Measured, want.Measured) || got.Band != want.Band || got.Height != want.Height || got.Width != want.Width {
		t.Errorf("got %d x %d, band %v, measured %v\nwant %d x %d, band %v, measured %v",
			got.Height, got.Width, got.Band, got.Measured, want.Height, want.Width, want.Band, want.Measured)
	}
}

// sameImage checks the root sums of squares.
func sameImage(t *testing.T, got, want *ismrmrd.Slice, tolerance float64) {
	t.Helper()
	if d := st.Distance(got.RootSumOfSquares(), want.RootSumOfSquares()); !(d <= tolerance) {
		t.Errorf("the image is off by %.3g, more than %g", d, tolerance)
	}
}

func noted(t *testing.T, f *ismrmrd.File, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(f.Notes, " "), want) {
		t.Errorf("notes = %q, want one with %q", f.Notes, want)
	}
}

// bothLayouts runs check on s as a fastMRI file with no mask and as an ISMRMRD file.
func bothLayouts(t *testing.T, header st.XML, s *ismrmrd.Slice, check func(t *testing.T, path string)) {
	t.Helper()
	t.Run("fastMRI", func(t *testing.T) { check(t, st.FastMRI(t, header, nil, s)) })
	t.Run("ISMRMRD", func(t *testing.T) { check(t, st.MRD(t, header, st.Lines(s))) })
}

func TestPointStaysOnItsPixelWithItsPhase(t *testing.T) {
	const row, col, value = 20, 41, 3 - 4i
	for n := 64; n <= 67; n++ {
		s := st.Map(st.Head(1, 2*n, n), func(_ complex64, _, r, c int) complex64 {
			turns := float64((r-n)*(row+n/2-n))/float64(2*n) + float64((c-n/2)*(col-n/2))/float64(n)
			return complex64(value * cmplx.Rect(1/math.Sqrt(float64(2*n*n)), -2*math.Pi*turns))
		})
		s.Height = n
		bothLayouts(t, st.HeaderOf(s), s, func(t *testing.T, path string) {
			got := slice(t, open(t, path), 0)
			if pixel := got.RootSumOfSquares()[row*n+col]; math.Abs(float64(pixel)-5) > 1e-4 {
				t.Errorf("size %d: the pixel is %g, want 5", n, pixel)
			}
			fft.Image(got.KSpace, got.Rows, got.Cols, fft.Inverse)
			if v := got.KSpace[(row+n/2)*n+col]; cmplx.Abs(complex128(v)-value) > 1e-4 {
				t.Errorf("size %d: the point is %v, want %v", n, v, value)
			}
		})
		for _, centre := range []int{15, 16} {
			want := st.Keep(s, func(c int) bool { return c >= 25 && c < 25+centre || c%7 == 0 && c != 42 })
			bothLayouts(t, st.HeaderOf(s), want, func(t *testing.T, path string) {
				f := open(t, path)
				if same(t, slice(t, f, 0), want); f.CentreLines != centre || f.Accel != want.Accel() {
					t.Errorf("%d centre lines at x%g, want %d at x%g", f.CentreLines, f.Accel, centre, want.Accel())
				}
			})
		}
	}
}

func TestSamplesPassUnchanged(t *testing.T) {
	head := st.Every(st.Head(4, 16, 24), 3, 8)
	for name, s := range map[string]*ismrmrd.Slice{
		"tiny":      st.Scaled(head, 1e-25),
		"huge":      st.Scaled(head, 1e30),
		"128 coils": st.Head(128, 16, 16),
		"dead coil": st.Map(head, func(v complex64, coil, _, _ int) complex64 { return v * complex(float32(coil), 0) }),
		"noise":     st.Every(st.Noisy(st.Scaled(head, 0), 1, 1), 3, 8),
	} {
		t.Run(name, func(t *testing.T) {
			bothLayouts(t, st.HeaderOf(s), s, func(t *testing.T, path string) { same(t, slice(t, open(t, path), 0), s) })
		})
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	head := st.Head(2, 16, 32)
	header := st.HeaderOf(head)
	spoilt := func(bad float64) *ismrmrd.Slice {
		s := st.Scaled(head, 1)
		s.KSpace[len(s.KSpace)-1] = complex(1, float32(bad))
		return s
	}
	for _, c := range []struct {
		want   string
		header st.XML
		s      *ismrmrd.Slice
	}{
		{"NaN", header, spoilt(math.NaN())},
		{"infinite", header, spoilt(math.Inf(-1))},
		{"no usable centre", header, st.Every(head, 2, 0)},
		{"radial", header.Replace("cartesian", "radial"), head},
		{"radial", header.Replace("cartesian", "goldenangle"), head},
		{"spiral", header.Replace("cartesian", " Spiral\n"), head},
		{"EPI", header.Replace("cartesian", "epi"), head},
		{"EPI", header.Add("encoding", "<trajectoryDescription><identifier>ConventionalEPI</identifier></trajectoryDescription>"), head},
		{`trajectory "other"`, header.Replace("cartesian", "other"), head},
		{"simultaneous multi-slice", header.Add("encoding", "<parallelImaging><multiband><multiband_factor>2</multiband_factor></multiband></parallelImaging>"), head},
		{"simultaneous multi-slice", header.Add("ismrmrdHeader", "<userParameters><userParameterLong><name>MultiBandFactor</name><value>3</value></userParameterLong></userParameters>"), head},
		{"not valid XML", header[:100], head},
		{"limit of 16 MiB", header + st.XML(strings.Repeat(" ", 16<<20)), head},
		{"limit of 256", header, st.Head(257, 16, 32)},
	} {
		t.Run(c.want, func(t *testing.T) {
			bothLayouts(t, c.header, c.s, func(t *testing.T, path string) { refused(t, path, c.want) })
		})
	}
}

func TestFilesAreToldApartByContent(t *testing.T) {
	s := st.Head(2, 16, 16)
	bothLayouts(t, st.HeaderOf(s), s, func(t *testing.T, path string) {
		must(t, os.Rename(path, path+".mrd"))
		if f := open(t, path+".mrd"); !strings.HasSuffix(t.Name(), string(f.Layout)) {
			t.Errorf("layout = %s", f.Layout)
		}
		whole, err := os.ReadFile(path + ".mrd")
		must(t, err)
		must(t, os.WriteFile(path, whole[:len(whole)/2], 0o600))
		refused(t, path, "truncated")
	})
	if _, err := ismrmrd.Open("file.go"); !errors.Is(err, ismrmrd.ErrNotHDF5) {
		t.Errorf("a text file: %v", err)
	}
	if _, err := ismrmrd.Open(st.Groups(t)); !errors.Is(err, ismrmrd.ErrNotScan) {
		t.Errorf("an empty file: %v", err)
	}
}

// h5py saves one scan in many ways. Each gives the same slice, or the error in its file's name.
func TestFilesSavedByH5py(t *testing.T) {
	pythons := slices.DeleteFunc([]string{"python3", "/usr/bin/python3"}, func(python string) bool {
		return exec.Command(python, "-c", "import h5py").Run() != nil
	})
	if len(pythons) == 0 {
		t.Skip("needs Python with h5py")
	}
	want, dir := st.Every(st.Head(3, 20, 24), 3, 8), t.TempDir()
	fast, mrd := st.FastMRI(t, st.HeaderOf(want), want.Measured, want), st.MRD(t, st.HeaderOf(want), st.Lines(want))
	if output, err := exec.Command(pythons[0], "testdata/resave.py", fast, mrd, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.h5"))
	if len(paths) < 30 {
		t.Fatalf("only %d files were saved", len(paths))
	}
	for _, path := range paths {
		name, cause, bad := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".h5"), "=")
		t.Run(name, func(t *testing.T) {
			if bad {
				refused(t, path, cause)
			} else {
				same(t, slice(t, open(t, path), 0), want)
			}
		})
	}
}
