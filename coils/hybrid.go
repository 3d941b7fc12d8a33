package coils

import (
	"errors"
	"math"

	"snapmri/internal/cmat"
	"snapmri/internal/fft"
	"snapmri/ismrmrd"
)

// hybrid holds lines of k-space with the readout transformed and cropped.
type hybrid struct {
	rows, coils int
	lines       []int       // their columns, ascending
	data        []complex64 // (row, coil, line), divided by unit
	unit        float64     // makes the mean power 1, so that products stay within float32
	energy      []float64   // of each line, in stored units
	readout     [2]float64  // the part of the readout that is not zero-filled, in cycles per row from DC
}

// readLines transforms the measured lines, within the band, of k-space laid out like s.KSpace.
func readLines(s *ismrmrd.Slice, kspace []complex64, measured []bool) (hybrid, error) {
	h := hybrid{rows: s.Height, coils: s.Coils, unit: 1, readout: [2]float64{-0.5, 0.5}}
	for col := s.Band[0]; col < s.Band[1]; col++ {
		if measured[col] {
			h.lines = append(h.lines, col)
		}
	}
	n := len(h.lines)
	if n == 0 {
		return h, nil
	}
	h.data, h.energy = make([]complex64, h.rows*h.coils*n), make([]float64, n)
	plane := cmat.New(s.Rows, n)
	first, last := s.Rows, -1
	for coil := range s.Coils {
		for row := range s.Rows {
			from, to := kspace[(coil*s.Rows+row)*s.Cols:][:s.Cols], plane.Row(row)
			for i, col := range h.lines {
				to[i] = from[col]
			}
			if (row < first || row > last) && cmat.Energy(to) != 0 {
				first, last = min(first, row), max(last, row)
			}
		}
		fft.Columns(plane.Data, s.Rows, n, fft.Inverse)
		for row := range h.rows {
			to := h.row(row).Row(coil)
			for i, v := range plane.Row(row + (s.Rows-h.rows)/2) {
				to[i] = v
				h.energy[i] += cmat.Power(v)
			}
		}
	}
	var total float64
	for _, e := range h.energy {
		total += e
	}
	if math.IsNaN(total) || math.IsInf(total, 0) {
		return h, errors.New("k-space holds samples that are not finite")
	}
	if total > 0 {
		h.unit = max(math.Sqrt(total/float64(len(h.data))), 1e-37)
		h.readout = [2]float64{float64(first-s.Rows/2) / float64(s.Rows), float64(last+1-s.Rows/2) / float64(s.Rows)}
		cmat.Of(h.data, 1, len(h.data)).Scale(1 / h.unit)
	}
	return h, nil
}

// row returns one row as a (coil, line) matrix.
func (h hybrid) row(row int) cmat.Matrix {
	return cmat.Of(h.data[row*h.coils*len(h.lines):], h.coils, len(h.lines))
}

// readoutShare is the factor by which zero-filling lowers the noise power of data.
func (h hybrid) readoutShare() float64 { return h.readout[1] - h.readout[0] }

// toImage puts samples (coil, line) into their columns of one row's k-space (coil, col), and
// transforms that into the coil images' row.
func toImage(kspace, samples cmat.Matrix, lines []int) {
	for coil := range kspace.Rows {
		to := kspace.Row(coil)
		for i, v := range samples.Row(coil) {
			to[lines[i]] = v
		}
	}
	fft.Rows(kspace.Data, kspace.Cols, fft.Inverse)
}
