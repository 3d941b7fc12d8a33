package coils

import (
	"math"

	"snapmri/internal/cmat"
)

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
	if size := cmat.Power(v); size > tiny {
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
	width := min(cmat.TileCols, a.pixels)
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
