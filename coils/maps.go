package coils

import (
	"math"

	"snapmri/device"
	"snapmri/internal/cmat"
	"snapmri/internal/pages"
)

// The second set's weight rises from 0 to 1 between two eigenvalues, and is dropped below leastWeight.
const wrapFrom, wrapAt, leastWeight = 0.6, 0.9, 0.25

// tiny is a power that has no direction to speak of.
const tiny = 1e-30

// maps returns one row of one set as a (coil, col) matrix.
func (m *Model) maps(row, set int) cmat.Matrix {
	return cmat.Of(m.Maps[(row*device.Sets+set)*m.Coils*m.Cols:], m.Coils, m.Cols)
}

// setMaps interpolates the grid to every pixel, and sets Maps, Weight and Wrapped.
func (m *Model) setMaps(g *grid, c *centre) {
	m.Maps = pages.Make[complex64](m.Rows * device.Sets * m.Coils * m.Cols)
	m.Weight, m.Wrapped = make([]float32, m.Rows*m.Cols), make([]bool, m.Rows)

	// The calibration image is interpolated without the phase ramp of an echo that is off centre.
	blurred := c.blurred()
	toNodes := waves(g.cols.positions(), -m.Cols, c.columns[0]-c.echo[1], c.lines()).Adjoint()
	ramp := waves([]float64{float64(c.echo[1] - m.Cols/2)}, m.Cols, -(m.Cols / 2), m.Cols).Data

	widen := newWidener(g.cols)
	sets := [device.Sets]*interpolator{newInterpolator(g, 0, widen), newInterpolator(g, 1, widen)}
	image, secondNodes, second := cmat.New(m.Coils, g.cols.nodes), cmat.New(1, g.cols.nodes), cmat.New(1, m.Cols)
	factor := make([]complex64, m.Cols)
	for row := range m.Rows {
		image.Mul(cmat.Of(blurred[row*m.Coils*c.lines():], m.Coils, c.lines()), toNodes)
		maps, phase := sets[0].row(row, image)
		normalisers(factor, maps, phase, ramp)
		m.setRow(row, 0, maps, factor)

		first, cubic := g.rows.cubic(row)
		secondNodes.Mul(cmat.Of(cubic[:], 1, 4), g.second.Block(first, 0, 4, g.cols.nodes))
		widen.apply(second, secondNodes)
		weight := m.Weight[row*m.Cols:][:m.Cols]
		for col, value := range second.Data {
			if w := (real(value) - wrapFrom) / (wrapAt - wrapFrom); w >= leastWeight {
				weight[col], m.Wrapped[row] = min(w, 1), true
			}
		}
		if !m.Wrapped[row] {
			continue
		}
		maps, phase = sets[1].row(row, image)
		cmat.DotColumns(factor, m.maps(row, 0), maps)
		cmat.Of(factor, 1, m.Cols).Scale(-1)
		maps.AddColumns(m.maps(row, 0), factor)
		normalisers(factor, maps, phase, ramp)
		for col, w := range weight {
			factor[col] = cmat.Times(factor[col], w)
		}
		m.setRow(row, 1, maps, factor)
	}
}

// setRow scales the columns of maps while they are in cache, and stores them.
func (m *Model) setRow(row, set int, maps cmat.Matrix, factor []complex64) {
	maps.ScaleColumns(maps, factor)
	m.maps(row, set).Copy(maps)
}

// normalisers sets dst to the factors that give each column of maps unit norm and turn it by the angles
// of phase and ramp.
func normalisers(dst []complex64, maps cmat.Matrix, phase, ramp []complex64) {
	cmat.DotColumns(dst, maps, maps)
	for col, p := range phase {
		size := cmat.Power(p)
		if size < tiny {
			p, size = 1, 1
		}
		dst[col] = cmat.Times(p, float32(1/math.Sqrt(size*(tiny+float64(real(dst[col])))))) * ramp[col]
	}
}
