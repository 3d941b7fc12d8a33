package ismrmrd

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"snapmri/internal/cmat"
	"snapmri/internal/hdf5"
)

// readMask reads a mask with one value per column, however often it repeats on other axes.
func (r *fastMRIReader) readMask(f *File) error {
	if !f.file.Has("mask") {
		return nil
	}
	values, shape, err := readNumbers(f.file, "mask", max(f.Rows, min(len(f.Images), MaxRows))*f.Cols)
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

// readNumbers reads a dataset of real numbers, or the magnitudes of a complex one.
func readNumbers(file *hdf5.File, name string, limit int) ([]float32, []int, error) {
	pairs, shape, err := hdf5.ReadAll[complex64](file, name, limit)
	if err != nil {
		return hdf5.ReadAll[float32](file, name, limit)
	}
	values := make([]float32, len(pairs))
	for i, v := range pairs {
		values[i] = float32(math.Sqrt(cmat.Power(v)))
	}
	return values, shape, nil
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
	f.Accel, f.CentreLines = accel(measured, band), CentreLines(measured)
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
		// An empty column was not measured, whatever the mask says, unless the centre shows that data
		// without noise have true zeros.
		exact := CentreLines(measured) < MinCentreLines
		for col := first; col < end; col++ {
			measured[col] = r.mask[col] && (peaks[col] > 0 || exact)
		}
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
