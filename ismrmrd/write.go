package ismrmrd

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"snapmri/internal/cmat"
	"snapmri/internal/fft"
	"snapmri/internal/hdf5"
)

// headerFormat takes the encoded and the output space, then the last line and the centre line.
const headerFormat = `<?xml version="1.0" encoding="utf-8"?>
<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD">
<experimentalConditions><H1resonanceFrequency_Hz>63870000</H1resonanceFrequency_Hz></experimentalConditions>
<encoding>
<encodedSpace>%s</encodedSpace>
<reconSpace>%s</reconSpace>
<encodingLimits><kspace_encoding_step_1><minimum>0</minimum><maximum>%d</maximum><center>%d</center></kspace_encoding_step_1></encodingLimits>
<trajectory>cartesian</trajectory>
</encoding>
</ismrmrdHeader>
`

// headerFor describes a slice whose pixels have the given spacing.
func headerFor(s *Slice, spacing [3]float64) string {
	space := func(rows, cols int) string {
		return fmt.Sprintf("<matrixSize><x>%d</x><y>%d</y><z>1</z></matrixSize><fieldOfView_mm><x>%g</x><y>%g</y><z>%g</z></fieldOfView_mm>",
			rows, cols, float32(float64(rows)*cmp.Or(spacing[0], 1)), float32(float64(cols)*cmp.Or(spacing[1], 1)), cmp.Or(spacing[2], 1))
	}
	return fmt.Sprintf(headerFormat, space(s.Rows, s.Cols), space(s.Height, s.Width), s.Band[1]-s.Band[0]-1, s.Cols/2-s.Band[0])
}

// WriteFastMRI writes a scan in the fastMRI layout, replacing what is at path. It asks slice for
// each image in turn; all have the sizes and sampling of the first. A fully sampled scan gets a
// target, and another gets a mask. acquisition is the attribute of that name, such as "AXT2".
func WriteFastMRI(path, acquisition string, images []Image, slice func(i int) (*Slice, error)) (err error) {
	file, err := hdf5.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	if len(images) == 0 {
		return errors.New("there is no image to write")
	}
	s, err := slice(0)
	if err != nil {
		return err
	}
	kspace, err := file.CreateDataset("kspace", complex64(0), len(images), s.Coils, s.Rows, s.Cols)
	if err != nil {
		return err
	}
	var target *hdf5.Dataset
	if s.Accel() == 1 {
		target, err = file.CreateDataset("reconstruction_rss", float32(0), len(images), s.Height, s.Width)
	} else {
		err = file.Write("mask", s.Measured)
	}
	err = cmp.Or(err, file.Write("ismrmrd_header", headerFor(s, images[0].Spacing)), file.SetAttr("acquisition", acquisition))
	var peak float32
	for i := 0; i < len(images) && err == nil; i++ {
		if i > 0 {
			if s, err = slice(i); err != nil {
				return err
			}
		}
		if err = kspace.Write(s.KSpace, i); err == nil && target != nil {
			pixels := s.RootSumOfSquares()
			peak, err = max(peak, slices.Max(pixels)), target.Write(pixels, i)
		}
	}
	if err == nil && target != nil {
		err = file.SetAttr("max", float64(peak))
	}
	return err
}

// RootSumOfSquares returns the image of the k-space as it stands, at row*Width + col: fastMRI's
// target when s is fully sampled, and the zero-filled image otherwise.
func (s *Slice) RootSumOfSquares() []float32 {
	plane, sum := make([]complex64, s.Rows*s.Cols), make([]float64, s.Height*s.Width)
	top, left := (s.Rows-s.Height)/2, (s.Cols-s.Width)/2
	for coil := range slices.Chunk(s.KSpace, len(plane)) {
		copy(plane, coil)
		fft.Columns(plane, s.Rows, s.Cols, fft.Inverse)
		kept := plane[top*s.Cols:][:s.Height*s.Cols]
		fft.Rows(kept, s.Cols, fft.Inverse)
		for row := range s.Height {
			for col, v := range kept[row*s.Cols+left:][:s.Width] {
				sum[row*s.Width+col] += cmat.Power(v)
			}
		}
	}
	pixels := make([]float32, len(sum))
	for i, v := range sum {
		pixels[i] = float32(math.Sqrt(v))
	}
	return pixels
}
