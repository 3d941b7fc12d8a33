package ismrmrd

import (
	"fmt"
	"slices"

	"snapmri/internal/hdf5"
)

// fastMRIReader reads the fastMRI layout.
type fastMRIReader struct {
	kspace, target *hdf5.Dataset
	// mask is the stored one, or nil.
	mask []bool
	// stated is the band in the header, or zero when it has none that fits.
	stated [2]int
	// usual is the sampling of the middle slice, which stands in for that of an empty one.
	usual struct {
		measured []bool
		band     [2]int
	}
}

func (f *File) openFastMRI() (err error) {
	r := new(fastMRIReader)
	f.Layout, f.images = FastMRI, r
	if r.kspace, err = f.file.Dataset("kspace"); err != nil {
		return err
	}
	shape := r.kspace.Shape
	if len(shape) == 3 {
		shape = []int{shape[0], 1, shape[1], shape[2]}
	}
	if len(shape) != 4 {
		return fmt.Errorf("kspace has shape %v; save it as complex (slice, coil, readout, phase)", shape)
	}
	f.Coils, f.Rows, f.Cols = shape[1], shape[2], shape[3]
	if err := CheckSize(shape[0], f.Coils, f.Rows, f.Cols); err != nil {
		return err
	}
	if f.file.Has("ismrmrd_header") {
		if err := f.setHeader(f.file, "ismrmrd_header"); err != nil {
			return err
		}
	}
	encoding := f.Header.encoding(0)
	if err := f.Header.checkSampling(encoding); err != nil {
		return err
	}
	attrs, err := f.file.Attrs()
	if err != nil {
		return err
	}
	f.Acquisition, f.PatientID = text(attrs["acquisition"]), text(attrs["patient_id"])
	f.Images = make([]Image, shape[0])
	for i := range f.Images {
		f.Images[i] = Image{Slice: i, Spacing: [3]float64{
			encoding.Encoded.spacing(0), encoding.Encoded.spacing(1), max(0, float64(encoding.Recon.FOV.Z))}}
	}
	left, lines := f.Cols/2-encoding.Lines.Center.Int(), encoding.Lines.Maximum.Int()+1
	if lines > 1 && left >= 0 && left+lines <= f.Cols {
		r.stated = [2]int{left, left + lines}
	}
	if err := r.openTarget(f); err != nil {
		return err
	}
	if err := r.readMask(f); err != nil {
		return err
	}
	return r.probe(f)
}

// text spells an attribute that may be missing, a number, or an array of one string.
func text(value any) string {
	if list, ok := value.([]string); ok && len(list) == 1 {
		return list[0]
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// spacing is the size of a pixel along an axis, or zero when unknown.
func (s Space) spacing(axis int) float64 {
	if n := s.Matrix.along(axis).Int(); n > 0 && s.FOV.along(axis) > 0 {
		return float64(s.FOV.along(axis)) / float64(n)
	}
	return 0
}

// openTarget settles the output's size: the target's, or else the header's.
func (r *fastMRIReader) openTarget(f *File) (err error) {
	recon := f.Header.encoding(0).Recon.Matrix
	f.Height, f.Width = recon.X.Int(), recon.Y.Int()
	if f.Height == 0 || f.Width == 0 {
		f.Height, f.Width = f.Rows, f.Cols
	}
	if f.Width > f.Cols {
		f.Height, f.Width = f.Cols, f.Cols
	}
	f.Height = min(f.Height, f.Rows)

	name := "reconstruction_rss"
	if f.Coils == 1 && f.file.Has("reconstruction_esc") {
		name = "reconstruction_esc"
	}
	if !f.file.Has(name) {
		return nil
	}
	if r.target, err = f.file.Dataset(name); err != nil {
		return err
	}
	shape := r.target.Shape
	if len(shape) != 3 || shape[0] != len(f.Images) || slices.Min(shape) < 1 || shape[1] > f.Rows || shape[2] > f.Cols {
		f.notef("The stored target was ignored: its shape %v does not fit the k-space.", shape)
		return nil
	}
	f.Height, f.Width, f.HasTarget = shape[1], shape[2], true
	return nil
}

// readPart reads an image, or one coil of it, and returns the largest component in each of cols columns.
func (r *fastMRIReader) readPart(dst []complex64, cols int, at ...int) ([]float64, error) {
	if err := r.kspace.Read(dst, at[:min(len(at), len(r.kspace.Shape)-2)]...); err != nil {
		return nil, err
	}
	return columnPeaks(dst, cols)
}

func (r *fastMRIReader) read(image int, s *Slice) (float64, error) {
	peaks, err := r.readPart(s.KSpace, s.Cols, image)
	if err != nil {
		return 0, err
	}
	var ok bool
	if s.Measured, s.Band, ok = r.sampling(peaks); !ok {
		s.Measured, s.Band = slices.Clone(r.usual.measured), r.usual.band
	}
	var stray []int
	for col, peak := range peaks {
		if peak > 0 && !s.Measured[col] {
			stray = append(stray, col)
		}
	}
	s.clearColumns(stray)
	return 1, checkCentre(s.Accel(), CentreLines(s.Measured))
}
