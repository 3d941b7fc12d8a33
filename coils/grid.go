package coils

import (
	"snapmri/device"
	"snapmri/internal/cmat"
)

// The most nodes along each axis of the grid on which the maps are solved.
const gridRows, gridCols = 32, 40

// axis places nodes evenly from the first pixel to the last, and one more beyond each for interpolation.
type axis struct {
	pixels, nodes int
	step          float64
}

func newAxis(pixels, nodes int) axis {
	nodes = min(nodes, max(pixels+2, 8))
	return axis{pixels, nodes, float64(max(pixels-1, 1)) / float64(nodes-3)}
}

// positions returns each node's distance in pixels from the middle pixel.
func (a axis) positions() []float64 {
	xs := make([]float64, a.nodes)
	for i := range xs {
		xs[i] = float64(i-1)*a.step - float64(a.pixels/2)
	}
	return xs
}

// cubic returns the first of the four nodes around a pixel, and the weights of the cubic through them.
func (a axis) cubic(pixel int) (first int, weights [4]complex64) {
	x := float64(pixel) / a.step
	first = min(int(x), a.nodes-4)
	t := x - float64(first)
	for i, w := range [4]float64{-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2, -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6} {
		weights[i] = complex(float32(w), 0)
	}
	return first, weights
}

// grid holds both sets of maps at the nodes, as unit vectors of any phase.
type grid struct {
	rows, cols axis
	coils      int
	sets       [device.Sets]cmat.Matrix // (node row, coil, node col)
	second     cmat.Matrix              // ESPIRiT's second eigenvalue at (node row, node col)
}

// row returns one row of nodes as a (coil, node col) matrix.
func (g *grid) row(set, row int) cmat.Matrix {
	return cmat.Of(g.sets[set].Row(row), g.coils, g.cols.nodes)
}

// solve finds the maps at every node. Each node starts from its neighbour's answer, outwards from the
// middle. That makes few iterations enough, and carries set 0 into a wrapped region without a jump.
func (n *nullSpace) solve(c *centre) *grid {
	g := &grid{rows: newAxis(c.rows, gridRows), cols: newAxis(c.cols, gridCols), coils: c.coils}
	for set := range g.sets {
		g.sets[set] = cmat.New(g.rows.nodes, c.coils*g.cols.nodes)
	}
	g.second = cmat.New(g.rows.nodes, g.cols.nodes)

	mapsAt, wrapAt := n.maps.onGrid(c, g), n.wrap.onGrid(c, g)
	solver := nodeSolver{coils: c.coils}
	midRow, midCol := g.rows.nodes/2, g.cols.nodes/2
	spine, line := make([]pair, g.rows.nodes), make([]pair, g.cols.nodes)
	for row, above := range outwards(midRow, g.rows.nodes) {
		maps, wrap := mapsAt(row), wrapAt(row)
		if row == midRow {
			spine[row] = solver.first(maps.Row(midCol))
		}
		line[midCol] = spine[above]
		for col, beside := range outwards(midCol, g.cols.nodes) {
			line[col] = line[beside]
			g.second.Row(row)[col] = complex(float32(solver.step(&line[col], maps.Row(col), wrap.Row(col))), 0)
			for set := range g.sets {
				to := g.sets[set].Row(row)[col:]
				for coil, v := range line[col][set][:c.coils] {
					to[coil*g.cols.nodes] = complex64(v)
				}
			}
		}
		spine[row] = line[midCol]
	}
	return g
}

// outwards yields middle and then the rest of 0 to n-1, each with its neighbour towards the middle.
func outwards(middle, n int) func(yield func(i, inner int) bool) {
	return func(yield func(i, inner int) bool) {
		for i := middle; i < n; i++ {
			if !yield(i, max(i-1, middle)) {
				return
			}
		}
		for i := middle - 1; i >= 0; i-- {
			if !yield(i, i+1) {
				return
			}
		}
	}
}
