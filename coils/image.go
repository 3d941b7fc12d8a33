package coils

import (
	"math"

	"snapmri/device"
	"snapmri/internal/cmat"
	"snapmri/internal/fft"
	"snapmri/ismrmrd"
)

// Project returns the image that a fully sampled twin of the slice shows, at (row, col, set): its coil
// images along each set's unit vector, over Scale. Set 1 is zero where Weight is.
//
// It panics if full has another size than the slice.
func (m *Model) Project(full *ismrmrd.Slice) []complex64 {
	if full.Height != m.Rows || full.Cols != m.Cols || full.Coils != m.stored.coils {
		panic("coils: the twin has another size than the slice")
	}
	data := readLines(full, full.KSpace, full.Measured)
	x := make([]complex64, m.Rows*m.Cols*device.Sets)
	samples, image := cmat.New(m.Coils, len(data.lines)), cmat.New(m.Coils, m.Cols)
	along, unit := make([]complex64, m.Cols), float32(1/m.stored.unit)
	for row := range m.Rows {
		samples.Mul(m.mix, data.row(row))
		clear(image.Data)
		toImage(image, samples, data.lines)
		out := x[row*m.Cols*device.Sets:]
		cmat.DotColumns(along, m.maps(row, 0), image)
		for col, v := range along {
			out[col*device.Sets] = cmat.Times(v, unit)
		}
		if !m.Wrapped[row] {
			continue
		}
		cmat.DotColumns(along, m.maps(row, 1), image)
		for col, w := range m.Weight[row*m.Cols:][:m.Cols] {
			if w > 0 {
				out[col*device.Sets+1] = cmat.Times(along[col], unit/w)
			}
		}
	}
	return x
}

// Power returns the squared root sum of squares over the stored coils, in stored units, of the coil
// images S x with the measured samples put back and nothing outside the band. x is (row, col, set) in
// the operator's units, and nil gives the zero-filled image. A fully sampled slice gives its own
// squared root sum of squares whatever x is.
//
// gain is the root sum of squares, in stored units, of a unit of set 0. Both are at (row, col).
func (m *Model) Power(x []complex64) (power, gain []float32) {
	power, gain = make([]float32, m.Rows*m.Cols), make([]float32, m.Rows*m.Cols)
	virtual, stored := cmat.New(m.Coils, m.Cols), cmat.New(m.stored.coils, m.Cols)
	metric := cmat.Gram(m.unmix.Adjoint())
	line, unit := make([]complex64, m.Cols), m.stored.unit
	lo, width := m.band[0], m.band[1]-m.band[0]
	for row := range m.Rows {
		clear(stored.Data)
		if x != nil {
			m.coilImages(virtual, row, x, line)
			fft.Rows(virtual.Data, m.Cols, fft.Forward)
			stored.Block(0, lo, stored.Rows, width).Mul(m.unmix, virtual.Block(0, lo, m.Coils, width))
		}
		toImage(stored, m.stored.row(row), m.stored.lines)
		cmat.DotColumns(line, stored, stored)
		for col, p := range line {
			power[row*m.Cols+col] = float32(float64(real(p)) * unit * unit)
		}

		virtual.Mul(metric, m.maps(row, 0))
		cmat.DotColumns(line, m.maps(row, 0), virtual)
		for col, p := range line {
			gain[row*m.Cols+col] = float32(math.Sqrt(float64(real(p))) * unit)
		}
	}
	return power, gain
}

// coilImages sets dst to one row of S x, as (coil, col). line is scratch space for a row.
func (m *Model) coilImages(dst cmat.Matrix, row int, x, line []complex64) {
	clear(dst.Data)
	for set := range device.Sets {
		if set > 0 && !m.Wrapped[row] {
			break
		}
		for col := range line {
			line[col] = x[(row*m.Cols+col)*device.Sets+set]
		}
		dst.AddColumns(m.maps(row, set), line)
	}
}
