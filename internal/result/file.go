package result

import (
	"errors"
	"fmt"
	"slices"

	"snapmri/internal/hdf5"
	"snapmri/internal/reader"
	"snapmri/ismrmrd"
)

// ErrNotResult is the error for a sound HDF5 file that this program did not write, such as a scan.
var ErrNotResult = errors.New("not a snapmri result; make one with snapmri recon")

// Limits on what a file may claim to hold, checked before anything is allocated.
const (
	maxPixels = ismrmrd.MaxRows * ismrmrd.MaxCols
	maxDraws  = 1 << 12
	maxNotes  = 1 << 12
)

// file is a result that is open in this process, which is a child of package reader.
type file struct {
	hdf  *hdf5.File
	info Info
}

// description is an Info, unless the file is Foreign: sound, but not a result.
type description struct {
	Info    Info
	Foreign bool
}

func describe(path string, _ bool) (description, error) {
	hdf, err := hdf5.Open(path)
	if err != nil {
		return description{}, err
	}
	defer func() { _ = hdf.Close() }()
	f := file{hdf: hdf}
	if err = f.readInfo(); errors.Is(err, ErrNotResult) {
		return description{Foreign: true}, nil
	}
	return description{Info: f.info}, err
}

func (f *file) readInfo() error {
	if f.hdf.Has("kspace") {
		return ErrNotResult
	}
	attrs, err := f.hdf.Attrs()
	if err != nil {
		return err
	}
	switch version, ok := attrs[formatAttr].(int64); {
	case ok && version > FormatVersion:
		return fmt.Errorf("it has format version %d, and this snapmri reads up to %d; install a newer snapmri", version, FormatVersion)
	case !ok || version < 1 || !f.hdf.Has(reconstructionData):
		return ErrNotResult
	}
	delete(attrs, formatAttr)
	for name, text := range f.info.textAttrs() {
		*text, _ = attrs[name].(string)
		delete(attrs, name)
	}
	f.info.Settings = map[string]any{}
	for name, value := range attrs {
		switch value.(type) {
		case int64, float64, bool, string:
			f.info.Settings[name] = value
		}
	}
	if err := f.readDatasets(); err != nil {
		return fmt.Errorf("not a whole result: %w", err)
	}
	return nil
}

func (f *file) readDatasets() error {
	d, err := f.hdf.Dataset(reconstructionData)
	if err != nil {
		return err
	}
	shape := d.Shape
	if len(shape) != 3 || slices.Min(shape) < 1 || shape[0] > ismrmrd.MaxImages || shape[1]*shape[2] > maxPixels {
		return fmt.Errorf("%s has the shape %v", reconstructionData, shape)
	}
	f.info.Images, f.info.Height, f.info.Width = make([]Image, shape[0]), shape[1], shape[2]
	if d, err = f.hdf.Dataset(uncertaintyData); err != nil {
		return err
	}
	if !slices.Equal(d.Shape, shape) {
		return fmt.Errorf("%s has the shape %v, not %v", uncertaintyData, d.Shape, shape)
	}
	if f.hdf.Has(drawsData) {
		if d, err = f.hdf.Dataset(drawsData); err != nil {
			return err
		}
		s := d.Shape
		if len(s) != 4 || s[0] != shape[0] || s[1] > maxDraws || !slices.Equal(s[2:], shape[1:]) {
			return fmt.Errorf("%s has the shape %v, and %s has %v", drawsData, s, reconstructionData, shape)
		}
		f.info.Draws = s[1]
	}
	for _, c := range columns {
		if err := c.read(f.hdf, f.info.Images); err != nil {
			return err
		}
	}
	if f.info.Notes, _, err = hdf5.ReadAll[string](f.hdf, notesData, maxNotes); err != nil {
		return err
	}
	f.info.Header, err = f.hdf.ReadString(headerData)
	return err
}

// part names the Size values of a dataset whose leading indices are At.
type part struct {
	Dataset string
	At      []int
	Size    int
}

func readPart[T float32 | complex64](path string, p part) (reader.Array[T], error) {
	hdf, err := hdf5.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = hdf.Close() }()
	d, err := hdf.Dataset(p.Dataset)
	if err != nil {
		return nil, err
	}
	values := make([]T, p.Size)
	return values, d.Read(values, p.At...)
}
