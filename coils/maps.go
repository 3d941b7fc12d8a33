package coils

import (
	"math"

	"snapmri/device"
	"snapmri/internal/cmat"
)

// The second set's weight rises from 0 to 1 between two eigenvalues, and is dropped below leastWeight.
var wrapFrom, wrapAt, leastWeight float32 = 0.6, 0.9, 0.25

// maps returns one row of one set as a (coil, col) matrix.
func (m *Model) maps(row, set int) cmat.Matrix {
	return cmat.Of(m.Maps[(row*device.Sets+set)*m.Coils*m.Cols:], m.Coils, m.Cols)
}

// setMaps interpolates the grid to every pixel, and sets Maps, Weight and Wrapped.
func (m *Model) setMaps(g *grid, c *centre) {
	m.Maps = make([]complex64, m.Rows*device.Sets*m.Coils*m.Cols)
	m.Weight, m.Wrapped = make([]float32, m.Rows*m.Cols), make([]bool, m.Rows)

	// The calibration image is interpolated without the phase ramp of an echo that is off centre.
	blurred := c.blurred()
	toNodes := waves(g.cols.positions(), m.Cols, c.columns[0]-c.echo, c.lines()).Adjoint()
	for i, v := range toNodes.Data {
		toNodes.Data[i] = cmat.Conj(v)
	}
	ramp := waves([]float64{float64(c.echo - m.Cols/2)}, m.Cols, -(m.Cols / 2), m.Cols).Data

	widen := newWidener(g.cols)
	sets := [device.Sets]*interpolator{newInterpolator(g, 0, widen), newInterpolator(g, 1, widen)}
	image, secondNodes, second := cmat.New(m.Coils, g.cols.nodes), cmat.New(1, g.cols.nodes), cmat.New(1, m.Cols)
	factor := make([]complex64, m.Cols)
	for row := range m.Rows {
		image.Mul(cmat.Of(blurred[row*m.Coils*c.lines():], m.Coils, c.lines()), toNodes)
		maps, phase := sets[0].row(row, image)
		normalisers(factor, maps, phase, ramp)
		m.maps(row, 0).ScaleColumns(maps, factor)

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
		m.maps(row, 1).ScaleColumns(maps, factor)
	}
}

// normalisers sets dst to the factors that give each column of maps unit norm and turn it by the angles
// of phase and ramp.
func normalisers(dst []complex64, maps cmat.Matrix, phase, ramp []complex64) {
	cmat.DotColumns(dst, maps, maps)
	for col, p := range phase {
		size := cmat.Power(p)
		if size < 1e-30 {
			p, size = 1, 1
		}
		dst[col] = cmat.Times(p, float32(1/math.Sqrt(size*float64(real(dst[col]))))) * ramp[col]
	}
}

// interpolator gives one set's rows of pixels.
//
// An eigenvector's phase is arbitrary, and no choice of it is smooth over a whole plane. Along a line
// one always is. So nodes are aligned down each column to interpolate a row of nodes, and then along
// that row to interpolate its pixels.
type interpolator struct {
	grid    *grid
	set     int
	widen   widener
	first   int         // the first of the node rows in aligned
	aligned cmat.Matrix // four rows of nodes, as (node row, coil, node col)
	nodes   cmat.Matrix // (coil, node col), and one more row for the calibration image along the maps
	pixels  cmat.Matrix // the same at (coil, col)
	turns   []complex64
}

func newInterpolator(g *grid, set int, widen widener) *interpolator {
	return &interpolator{
		grid: g, set: set, widen: widen, first: -1, turns: make([]complex64, g.cols.nodes),
		aligned: cmat.New(4, g.coils*g.cols.nodes),
		nodes:   cmat.New(g.coils+1, g.cols.nodes),
		pixels:  cmat.New(g.coils+1, g.cols.pixels),
	}
}

// row returns a row's maps as (coil, col), of nearly unit norm, and the calibration image along them,
// given that image as (coil, node col). The next call overwrites both.
func (p *interpolator) row(row int, image cmat.Matrix) (maps cmat.Matrix, along []complex64) {
	g, n := p.grid, p.grid.cols.nodes
	first, cubic := g.rows.cubic(row)
	if first != p.first {
		p.alignRows(first)
	}
	nodes := p.nodes.Block(0, 0, g.coils, n)
	cmat.Of(nodes.Data, 1, g.coils*n).Mul(cmat.Of(cubic[:], 1, 4), p.aligned)

	cmat.DotColumns(p.turns[1:], nodes.Block(0, 1, g.coils, n-1), nodes.Block(0, 0, g.coils, n-1))
	p.turns[0] = 1
	for i := 1; i < n; i++ {
		p.turns[i] = p.turns[i-1] * direction(p.turns[i])
	}
	nodes.ScaleColumns(nodes, p.turns)

	cmat.DotColumns(p.nodes.Row(g.coils), nodes, image)
	p.widen.apply(p.pixels, p.nodes)
	return p.pixels.Block(0, 0, g.coils, g.cols.pixels), p.pixels.Row(g.coils)
}

// alignRows fills aligned with four rows of nodes, each turned to match the one before.
func (p *interpolator) alignRows(first int) {
	g := p.grid
	row := func(i int) cmat.Matrix { return cmat.Of(p.aligned.Row(i), g.coils, g.cols.nodes) }
	p.first = first
	row(0).Copy(g.row(p.set, first))
	for i := 1; i < p.aligned.Rows; i++ {
		cmat.DotColumns(p.turns, g.row(p.set, first+i), row(i-1))
		for col, overlap := range p.turns {
			p.turns[col] = direction(overlap)
		}
		row(i).ScaleColumns(g.row(p.set, first+i), p.turns)
	}
}

// direction returns v/|v|, or 1 for a v that has none.
func direction(v complex64) complex64 {
	if size := cmat.Power(v); size > 1e-30 {
		return cmat.Times(v, float32(1/math.Sqrt(size)))
	}
	return 1
}

// widener interpolates from nodes to pixels along a row: a banded matrix, kept as dense blocks.
type widener []widenerBlock

type widenerBlock struct {
	node, pixel int
	weights     cmat.Matrix // (node, pixel)
}

func newWidener(a axis) (w widener) {
	width := min(8, a.pixels)
	for pixel := 0; pixel < a.pixels; pixel += width {
		pixel := min(pixel, a.pixels-width)
		node, _ := a.cubic(pixel)
		last, _ := a.cubic(pixel + width - 1)
		weights := cmat.New(last-node+4, width)
		for j := range width {
			first, cubic := a.cubic(pixel + j)
			weights.Block(first-node, j, 4, 1).Copy(cmat.Of(cubic[:], 4, 1))
		}
		w = append(w, widenerBlock{node, pixel, weights})
	}
	return w
}

func (w widener) apply(pixels, nodes cmat.Matrix) {
	for _, b := range w {
		pixels.Block(0, b.pixel, pixels.Rows, b.weights.Cols).Mul(nodes.Block(0, b.node, nodes.Rows, b.weights.Rows), b.weights)
	}
}
