package result

import (
	"errors"
	"fmt"
	"slices"

	"snapmri/internal/hdf5"
)

// ErrNotResult is the error for a sound HDF5 file that this program did not write, such as a scan.
var ErrNotResult = errors.New("not a snapmri result; make one with snapmri recon")

// Limits on what a file may claim to hold, checked before anything is allocated.
const (
	maxImages = 1 << 16
	maxPixels = 1 << 25
	maxDraws  = 1 << 12
	maxNotes  = 1 << 12
)

// file is a result that is open in this process.
type file struct {
	hdf                                *hdf5.File
	info                               Info
	reconstruction, uncertainty, draws *hdf5.Dataset
}

func openFile(path string) (*file, error) {
	hdf, err := hdf5.Open(path)
	if err != nil {
		return nil, err
	}
	f := &file{hdf: hdf}
	if err := f.readInfo(); err != nil {
		_ = hdf.Close()
		return nil, err
	}
	return f, nil
}

func (f *file) readInfo() error {
	attrs, err := f.hdf.Attrs()
	if err != nil {
		return err
	}
	switch version, ok := attrs[formatAttr].(int64); {
	case ok && version > FormatVersion && !f.hdf.Has("kspace"):
		return fmt.Errorf("it has format version %d, and this snapmri reads up to %d; install a newer snapmri", version, FormatVersion)
	case !ok || version < 1 || f.hdf.Has("kspace") || !f.hdf.Has(reconstructionData):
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
		return fmt.Errorf("damaged result: %w", err)
	}
	return nil
}

func (f *file) readDatasets() (err error) {
	if f.reconstruction, err = f.hdf.Dataset(reconstructionData); err != nil {
		return err
	}
	shape := f.reconstruction.Shape
	if len(shape) != 3 || slices.Min(shape) < 1 || shape[0] > maxImages || shape[1]*shape[2] > maxPixels {
		return fmt.Errorf("%s has the shape %v", reconstructionData, shape)
	}
	f.info.Images, f.info.Height, f.info.Width = make([]Image, shape[0]), shape[1], shape[2]
	if f.uncertainty, err = f.hdf.Dataset(uncertaintyData); err != nil {
		return err
	}
	if !slices.Equal(f.uncertainty.Shape, shape) {
		return fmt.Errorf("%s has the shape %v, not %v", uncertaintyData, f.uncertainty.Shape, shape)
	}
	if f.hdf.Has(drawsData) {
		if f.draws, err = f.hdf.Dataset(drawsData); err != nil {
			return err
		}
		s := f.draws.Shape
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

// Info implements Result.
func (f *file) Info() *Info { return &f.info }

// Pixels implements Result.
func (f *file) Pixels(image int) (reconstruction, uncertainty []float32, err error) {
	n := f.info.Height * f.info.Width
	reconstruction, uncertainty = make([]float32, n), make([]float32, n)
	if err := f.reconstruction.Read(reconstruction, image); err != nil {
		return nil, nil, err
	}
	return reconstruction, uncertainty, f.uncertainty.Read(uncertainty, image)
}

// Draw implements Result.
func (f *file) Draw(image, draw int) ([]complex64, error) {
	if f.draws == nil {
		return nil, errors.New("it holds no draws; reconstruct with --save-draws")
	}
	pixels := make([]complex64, f.info.Height*f.info.Width)
	return pixels, f.draws.Read(pixels, image, draw)
}
