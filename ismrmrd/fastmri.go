package ismrmrd

import (
	"errors"
	"fmt"
	"math"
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

// readMask reads a mask with one value per column, however often it repeats on other axes.
func (r *fastMRIReader) readMask(f *File) error {
	if !f.file.Has("mask") {
		return nil
	}
	values, shape, err := hdf5.ReadAll[float32](f.file, "mask", max(f.Rows, min(len(f.Images), MaxRows))*f.Cols)
	if err != nil {
		return err
	}
	if len(values) != f.Cols && (len(values) == 0 || len(shape) == 0 || shape[len(shape)-1] != f.Cols) {
		return fmt.Errorf("mask has shape %v; it needs one value for each of the %d phase columns", shape, f.Cols)
	}
	r.mask = make([]bool, f.Cols)
	for i, value := range values {
		switch {
		case math.IsNaN(float64(value)):
			return errors.New("mask holds NaN; save it as zeros and ones")
		case i < f.Cols:
			r.mask[i] = value != 0
		case r.mask[i%f.Cols] == (value != 0):
		case shape[0] == len(f.Images) && len(values) == len(f.Images)*f.Cols:
			r.mask = nil // a mask per slice, which the data show as well
			return nil
		default:
			return errTwoAxes
		}
	}
	if !slices.Contains(r.mask, true) {
		return errors.New("mask keeps no line; save it with ones at the measured columns")
	}
	return nil
}

// readPart reads an image, or one coil of it, and returns the largest component in each of cols columns.
func (r *fastMRIReader) readPart(dst []complex64, cols int, at ...int) ([]float64, error) {
	if err := r.kspace.Read(dst, at[:min(len(at), len(r.kspace.Shape)-2)]...); err != nil {
		return nil, err
	}
	return columnPeaks(dst, cols)
}

// probe learns the sampling from the first plane with data, starting at the middle slice.
func (r *fastMRIReader) probe(f *File) (err error) {
	plane, peaks := make([]complex64, f.Rows*f.Cols), make([]float64, f.Cols)
	const mostSamples = 1 << 27 // an empty file must not take long to open
	for i := 0; i < len(f.Images)*f.Coils && i*len(plane) < mostSamples && slices.Max(peaks) == 0; i++ {
		if peaks, err = r.readPart(plane, f.Cols, (len(f.Images)/2+i/f.Coils)%len(f.Images), i%f.Coils); err != nil {
			return err
		}
	}
	measured, band, ok := r.sampling(peaks)
	if !ok {
		measured, band, _ = r.sampling(slices.Repeat([]float64{1}, f.Cols))
	} else if r.mask == nil && skipsRows(plane, measured) {
		return errTwoAxes
	}
	if r.stated != [2]int{} && (band[0] < r.stated[0] || band[1] > r.stated[1]) && ok {
		f.notef("The header's range of lines was ignored, because there are data outside it.")
	}
	r.usual.measured, r.usual.band = measured, band
	f.Accel, f.CentreLines = accel(measured, band), centreLines(measured)
	return checkCentre(f.Accel, f.CentreLines)
}

// sampling finds the measured columns and the band from each column's peak, unless all is zero.
func (r *fastMRIReader) sampling(peaks []float64) (measured []bool, band [2]int, ok bool) {
	cols := len(peaks)
	// Padding may hold rounding errors, but nothing like the weakest line.
	weakest := math.Inf(1)
	for _, peak := range peaks[r.stated[0]:r.stated[1]] {
		if peak > 0 {
			weakest = min(weakest, peak)
		}
	}
	measured = make([]bool, cols)
	for col, peak := range peaks {
		measured[col] = peak > 0 && (peak > weakest/30 || math.IsInf(weakest, 1)) && (r.mask == nil || r.mask[col])
	}
	found := where(measured)
	if found == nil {
		return nil, band, false
	}
	first, end := found[0], found[len(found)-1]+1
	if r.mask != nil {
		copy(measured[first:end], r.mask[first:end])
	}
	band, slack := r.stated, max(2, cols/32)
	switch {
	case first < band[0] || end > band[1]: // the array wins over the header
		band = symmetricBand(measured, [2]int{0, cols}, slack)
	case r.mask == nil && contiguous(found): // more padding than the header says, or partial Fourier
		own := symmetricBand(measured, band, slack)
		band = [2]int{max(band[0], own[0]), min(band[1], own[1])}
	}
	return measured, band, true
}

// skipsRows tells whether the measured columns have many holes near the centre of k-space.
func skipsRows(plane []complex64, measured []bool) bool {
	cols, rows := len(measured), len(plane)/len(measured)
	holes, total := 0, 0
	for _, col := range where(measured[cols/4 : cols*3/4]) {
		var filled []int
		for row := rows / 4; row < rows*3/4; row++ {
			if plane[row*cols+cols/4+col] != 0 {
				filled = append(filled, row)
			}
		}
		if filled != nil {
			span := filled[len(filled)-1] - filled[0] + 1
			holes, total = holes+span-len(filled), total+span
		}
	}
	return holes > total/4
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
	for row := range slices.Chunk(s.KSpace, s.Cols) {
		for _, col := range stray {
			row[col] = 0
		}
	}
	return 1, checkCentre(s.Accel(), centreLines(s.Measured))
}
