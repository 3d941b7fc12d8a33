// Package scantest builds scan files for tests, with the faults and habits of real ones.
// It describes the ISMRMRD format afresh, and shares no definition with the reader.
package scantest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/hdf5"
	"snapmri/internal/phantom"
	"snapmri/ismrmrd"
)

// Head returns the fully sampled k-space of a phantom without noise.
func Head(coils, rows, cols int) *ismrmrd.Slice {
	return phantom.Options{Height: rows, Width: cols, Slices: 1, Coils: coils, Oversampling: 1}.Slice(0)
}

// Map returns a copy of s in which change has replaced every sample.
func Map(s *ismrmrd.Slice, change func(v complex64, coil, row, col int) complex64) *ismrmrd.Slice {
	out := *s
	out.KSpace = make([]complex64, len(s.KSpace))
	for i, v := range s.KSpace {
		out.KSpace[i] = change(v, i/(s.Rows*s.Cols), i/s.Cols%s.Rows, i%s.Cols)
	}
	return &out
}

// Scaled returns s times factor.
func Scaled(s *ismrmrd.Slice, factor complex64) *ismrmrd.Slice {
	return Map(s, func(v complex64, _, _, _ int) complex64 { return v * factor })
}

// Noisy returns s with noise of sigma per real component.
func Noisy(s *ismrmrd.Slice, sigma float64, seed uint64) *ismrmrd.Slice {
	random := rand.New(rand.NewPCG(seed, 1))
	return Map(s, func(v complex64, _, _, _ int) complex64 {
		return v + complex64(complex(sigma*random.NormFloat64(), sigma*random.NormFloat64()))
	})
}

// Keep returns s with only the columns that keep accepts.
func Keep(s *ismrmrd.Slice, keep func(col int) bool) *ismrmrd.Slice {
	mask := make([]bool, s.Cols)
	for col := range mask {
		mask[col] = keep(col)
	}
	return s.Undersample(mask)
}

// Every returns s with every step-th column and a full centre of the given width.
func Every(s *ismrmrd.Slice, step, centre int) *ismrmrd.Slice {
	first := s.Cols/2 - centre/2
	return Keep(s, func(col int) bool { return col%step == 0 || col >= first && col < first+centre })
}

// Distance is the norm of got - want over that of want.
func Distance(got, want []float32) float64 {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	var difference, norm float64
	for i := range want {
		difference += math.Pow(float64(got[i])-float64(want[i]), 2)
		norm += math.Pow(float64(want[i]), 2)
	}
	return math.Sqrt(difference / norm)
}

// Space is a matrix size and a field of view.
type Space struct {
	X, Y, Z          int
	FOVX, FOVY, FOVZ float64
}

// Millimetre returns a space of one 5 mm slice with 1 mm pixels.
func Millimetre(x, y int) Space { return Space{x, y, 1, float64(x), float64(y), 5} }

func (s Space) String() string {
	return fmt.Sprintf("<matrixSize><x>%d</x><y>%d</y><z>%d</z></matrixSize><fieldOfView_mm><x>%g</x><y>%g</y><z>%g</z></fieldOfView_mm>",
		s.X, s.Y, s.Z, s.FOVX, s.FOVY, s.FOVZ)
}

// XML is a header.
type XML string

// Header returns a Cartesian header whose lines run from 0 to last.
func Header(encoded, recon Space, last, centre int) XML {
	return XML(fmt.Sprintf(`<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD"><encoding><encodedSpace>%v</encodedSpace><reconSpace>%v</reconSpace>`+
		`<encodingLimits><kspace_encoding_step_1><minimum>0</minimum><maximum>%d</maximum><center>%d</center></kspace_encoding_step_1></encodingLimits>`+
		`<trajectory>cartesian</trajectory></encoding></ismrmrdHeader>`, encoded, recon, last, centre))
}

// HeaderOf returns the header of a slice whose band is the whole grid.
func HeaderOf(s *ismrmrd.Slice) XML {
	return Header(Millimetre(s.Rows, s.Cols), Millimetre(s.Height, s.Width), s.Cols-1, s.Cols/2)
}

// Replace changes the first old.
func (x XML) Replace(old, with string) XML { return XML(strings.Replace(string(x), old, with, 1)) }

// Add appends elements to the element named parent.
func (x XML) Add(parent, elements string) XML {
	return x.Replace("</"+parent+">", elements+"</"+parent+">")
}

// Mode sets the calibration mode.
func (x XML) Mode(mode string) XML {
	return x.Add("encoding", "<parallelImaging><calibrationMode>"+mode+"</calibrationMode></parallelImaging>")
}

// write makes a file in a new folder.
func write(t testing.TB, fill func(f *hdf5.File) error) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "scan.h5")
	f, err := hdf5.Create(path)
	if err == nil {
		err = errors.Join(fill(f), f.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// FastMRI writes slices in the fastMRI layout and returns the path. The header and the mask may be empty.
func FastMRI(t testing.TB, header XML, mask []bool, all ...*ismrmrd.Slice) string {
	t.Helper()
	return write(t, func(f *hdf5.File) (err error) {
		var kspace []complex64
		for _, s := range all {
			kspace = append(kspace, s.KSpace...)
		}
		if header != "" {
			err = f.Write("ismrmrd_header", string(header))
		}
		if mask != nil {
			err = errors.Join(err, f.Write("mask", mask))
		}
		return errors.Join(err, f.Write("kspace", kspace, len(all), all[0].Coils, all[0].Rows, all[0].Cols))
	})
}

// Generate runs ISMRMRD's Shepp-Logan generator and returns the path, or skips the test without it.
func Generate(t testing.TB, args ...string) string {
	t.Helper()
	const generator = "ismrmrd_generate_cartesian_shepp_logan"
	if _, err := exec.LookPath(generator); err != nil {
		t.Skip("needs ismrmrd-tools")
	}
	path := filepath.Join(t.TempDir(), "shepp.h5")
	if output, err := exec.Command(generator, slices.Concat(args, []string{"-o", path})...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return path
}

// SheppLogan returns the root sum of squares of the coil images that the generator stores, readout
// first and without its oversampling.
func SheppLogan(t testing.TB, path string) []float32 {
	t.Helper()
	f, err := hdf5.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	images, shape, err := hdf5.ReadAll[complex64](f, "dataset/coil_images", 1<<24)
	if err = errors.Join(err, f.Close()); err != nil {
		t.Fatal(err)
	}
	n, readout := shape[2], shape[3]
	pixels := make([]float32, n*n)
	for i, v := range images {
		if row, col := i%readout-(readout-n)/2, i/readout%n; row >= 0 && row < n {
			pixels[row*n+col] = float32(math.Hypot(float64(pixels[row*n+col]), math.Hypot(float64(real(v)), float64(imag(v)))))
		}
	}
	return pixels
}
