package coils

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"snapmri/internal/cmat"
	"snapmri/internal/fft"
	"snapmri/internal/pages"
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
// The result is in stored units, and has no energies yet.
func readLines(s *ismrmrd.Slice, kspace []complex64, measured []bool) hybrid {
	h := hybrid{rows: s.Height, coils: s.Coils, unit: 1, readout: [2]float64{-0.5, 0.5}}
	for col := s.Band[0]; col < s.Band[1]; col++ {
		if measured[col] {
			h.lines = append(h.lines, col)
		}
	}
	n := len(h.lines)
	if n == 0 {
		return h
	}
	h.data = pages.Make[complex64](h.rows * h.coils * n)
	plane := cmat.New(s.Rows, n)
	first, last := s.Rows, -1
	for coil := range s.Coils {
		for row := range s.Rows {
			to := plane.Row(row)
			pick(to, kspace[(coil*s.Rows+row)*s.Cols:][:s.Cols], h.lines)
			if (row < first || row > last) && slices.ContainsFunc(to, func(v complex64) bool { return v != 0 }) {
				first, last = min(first, row), max(last, row)
			}
		}
		fft.Columns(plane.Data, s.Rows, n, fft.Inverse)
		cmat.Of(h.data, h.rows, h.coils*n).Block(0, coil*n, h.rows, n).Copy(plane.Block((s.Rows-h.rows)/2, 0, h.rows, n))
	}
	if first <= last {
		h.readout = [2]float64{float64(first-s.Rows/2) / float64(s.Rows), float64(last+1-s.Rows/2) / float64(s.Rows)}
	}
	return h
}

// pick sets to[i] = from[at[i]], where at ascends.
func pick(to, from []complex64, at []int) {
	if at[len(at)-1]-at[0] == len(at)-1 {
		copy(to, from[at[0]:])
		return
	}
	for i, j := range at {
		to[i] = from[j]
	}
}

// normalise sets energy and unit, and divides the data by unit. A slice of zeros gets the noise level
// sigma as its unit, or else one so small that nothing made of it shows beside other slices.
func (h *hybrid) normalise(sigma float64) error {
	const empty = 1e-20
	h.unit = max(sigma, empty)
	h.energy = make([]float64, len(h.lines))
	for rest := h.data; len(rest) > 0; rest = rest[len(h.energy):] {
		for i, v := range rest[:len(h.energy)] {
			h.energy[i] += cmat.Power(v)
		}
	}
	total := floats.Sum(h.energy)
	if math.IsNaN(total) || math.IsInf(total, 0) {
		return errors.New("k-space holds samples that are not finite")
	}
	if total > 0 {
		const least = 1e-37 // whose reciprocal float32 still holds
		h.unit = max(math.Sqrt(total/float64(len(h.data))), least)
		cmat.Of(h.data, 1, len(h.data)).Scale(1 / h.unit)
	}
	return nil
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
