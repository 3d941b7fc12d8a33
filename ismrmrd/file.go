// Package ismrmrd reads Cartesian multi-coil k-space from HDF5 files, an image at a time, in the
// fastMRI layout and in that of ISMRMRD (MRD). It tells them apart by content.
//
// It runs libhdf5 in the calling process, where a damaged file can crash or hang it.
// Errors give the cause and what to do, and leave naming the file to the caller.
package ismrmrd

import (
	"errors"
	"fmt"

	"snapmri/internal/hdf5"
	"snapmri/internal/pages"
)

// The largest scan that Open accepts. Its header may take 16 MiB.
const (
	MaxCoils  = 256
	MaxRows   = 4096
	MaxCols   = 2048
	MaxImages = 65536
)

// Errors for files that are not scans.
var (
	ErrNotHDF5 = hdf5.ErrNotHDF5
	ErrResult  = errors.New("it is a result, not a scan; give the k-space file instead")
	ErrNotScan = errors.New("it holds no k-space; a scan has a dataset named kspace (fastMRI) or a group with xml and data (ISMRMRD)")
)

// Layout is the way in which a file stores k-space.
type Layout string

// The layouts.
const (
	FastMRI Layout = "fastMRI"
	MRD     Layout = "ISMRMRD"
)

// Scan describes a file. It is plain data.
type Scan struct {
	Layout Layout
	// XML is the header as stored.
	XML    string
	Header Header
	// Acquisition and PatientID are the fastMRI attributes of those names, where present.
	Acquisition, PatientID string
	// Adjustment marks a file with nothing but noise or other adjustment scans. It has no images.
	Adjustment bool

	// Coils, Rows, Cols, Height and Width are those of every Slice.
	Coils, Rows, Cols, Height, Width int
	// Images are in the order of the output, with the slices of a stack sorted along their normal.
	Images []Image
	// Partitions is the number of slices transformed together: 1, unless the scan is 3-D.
	Partitions int
	// Accel is the number of lines in the band over the number measured, so 1 means fully sampled.
	// CentreLines counts the adjacent lines that coil maps can use. Both describe the worst image
	// of an ISMRMRD file, and the middle one of a fastMRI file.
	Accel       float64
	CentreLines int
	// HasTarget tells whether the file stores reference images for Target.
	HasTarget bool

	// Noise is the noise scan in the file, or nil.
	Noise *NoiseScan
	// NoiseSource says in words where the noise level comes from.
	NoiseSource string
	// Notes are sentences about the scan that a reader should know.
	Notes []string
}

// File is an open scan. Its methods must not be called concurrently.
type File struct {
	Scan
	file   *hdf5.File
	images imageReader
	// dwell is the time between two samples in microseconds, or zero when unknown.
	dwell float64
	// covariance is that of one stored sample, or nil.
	covariance []complex128
}

// imageReader is what differs between the layouts.
type imageReader interface {
	// read fills in all of s.KSpace, Measured, Band and Reference. It returns the noise variance of
	// a sample in s over that of a stored one.
	read(image int, s *Slice) (noiseGain float64, err error)
}

// Open describes the scan at path, and refuses one that cannot be reconstructed.
func Open(path string) (*File, error) {
	file, err := hdf5.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, Scan: Scan{Partitions: 1, NoiseSource: "estimated from the data"}}
	switch {
	case file.Has("kspace"):
		err = f.openFastMRI()
	case file.Has("reconstruction"):
		err = ErrResult
	default:
		err = f.openMRD()
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return f, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Slice reads the k-space of Images[i].
func (f *File) Slice(i int) (*Slice, error) { return f.SliceInto(nil, i) }

// SliceInto is like Slice, but keeps the samples in buffer if its capacity suffices.
func (f *File) SliceInto(buffer []complex64, i int) (*Slice, error) {
	if i < 0 || i >= len(f.Images) {
		return nil, fmt.Errorf("there is no image %d among %d", i, len(f.Images))
	}
	size := f.Coils * f.Rows * f.Cols
	if cap(buffer) < size {
		buffer = pages.Make[complex64](size)
	}
	s := &Slice{Coils: f.Coils, Rows: f.Rows, Cols: f.Cols, Height: f.Height, Width: f.Width, KSpace: buffer[:size]}
	gain, err := f.images.read(i, s)
	if err != nil {
		return nil, fmt.Errorf("image %d: %w", i, err)
	}
	for _, value := range f.covariance {
		s.Noise = append(s.Noise, value*complex(gain, 0))
	}
	return s, nil
}

// Target reads the reference image stored for Images[i], at row*Width + col.
func (f *File) Target(i int) ([]float32, error) {
	if !f.HasTarget {
		return nil, errors.New("the file stores no reference images")
	}
	pixels := make([]float32, f.Height*f.Width)
	return pixels, f.images.(*fastMRIReader).target.Read(pixels, i)
}

// setHeader reads the XML header from the named dataset.
func (s *Scan) setHeader(file *hdf5.File, name string) (err error) {
	if s.XML, err = file.ReadString(name); err != nil {
		return err
	}
	header, err := ParseHeader(s.XML)
	if err == nil {
		s.Header = *header
	}
	return err
}

func (s *Scan) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// CheckSize refuses sizes that are empty or past the limits.
func CheckSize(images, coils, rows, cols int) error {
	switch {
	case min(images, coils, rows, cols) < 1:
		return fmt.Errorf("the k-space is empty (%d images, %d coils, %d x %d samples)", images, coils, rows, cols)
	case coils > MaxCoils:
		return fmt.Errorf("%d coils are past the limit of %d; compress the coils first", coils, MaxCoils)
	case rows > MaxRows || cols > MaxCols:
		return fmt.Errorf("%d x %d samples are past the limit of %d x %d; crop the k-space first", rows, cols, MaxRows, MaxCols)
	case images > MaxImages:
		return fmt.Errorf("%d images are past the limit of %d; split the file", images, MaxImages)
	}
	return nil
}

var (
	errNotFinite = errors.New("the k-space holds NaN or infinite samples; convert the scan again")
	errTwoAxes   = unsupported("a scan undersampled on two axes")
)

func unsupported(what string) error {
	return fmt.Errorf("it is %s, which is not supported; use a Cartesian scan that skips lines on the phase axis only", what)
}
