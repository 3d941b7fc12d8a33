package cpu

import "snapmri/device"

// gradientTask sums over cells, so its words pair two cells: one from the upper half of a band of rows
// and one from the lower. A staged x keeps its channels together, and so one row of the window
// is a run of words that lines up with a run of rows of the gradient.
//
// Each piece sums its bands into a gradient of its own. The cuts depend on the shapes alone.
type gradientTask struct {
	*Device
	geometry
	x, dy         device.Tensor
	relu          bool
	height, width int // in cells
	rows          int // of cells in a staged band, which covers depth times as many
	bands, pieces int // bands in an image; pieces in all
	pitch         int // words in a staged row of x
	offsets       []int
	first, others []float32 // the gradients of piece 0 and of the rest
}

const (
	bandWords     = 1 << 15 // of x staged at once, to stay in the second-level cache
	productCells  = 128     // summed by one product, to stay in the first
	minPieceCells = 512     // enough to pay for adding a piece's gradient to the others
	maxPieces     = 32
)

// ConvGradient implements device.Device.
func (d *Device) ConvGradient(dst, x, dy device.Tensor, kind device.Kind, relu bool) {
	t, k, g := &d.tasks.gradient, d.kernels, geometries[kind]
	height, width, ok := g.cells(x.Shape, dy.Shape)
	require(ok && x.Len() > 0 && dst.Shape == kind.Weights(x.C, dy.C), "ConvGradient", dst.Shape, x.Shape, dy.Shape)
	*t = gradientTask{Device: d, geometry: g, x: x, dy: dy, relu: relu, height: height, width: width, offsets: t.offsets[:0]}
	bandCells := ceilDiv(bandWords, max(x.C, maxLanes))
	t.rows = ceilDiv(height, k.depth*ceilDiv(height*width, k.depth*bandCells))
	t.bands = ceilDiv(height, k.depth*t.rows)
	t.pieces = min(ceilDiv(x.N*height*width, minPieceCells), x.N*t.bands, maxPieces)
	t.pitch = (width*g.stride + 2*g.margin) * x.C
	for row := range t.rows {
		for column := range width {
			t.offsets = append(t.offsets, g.stride*(row*t.pitch+column*x.C))
		}
	}
	d.zeros.get(max(x.W*x.C, dy.W*dy.C, 2*k.lanes))

	others := d.Alloc(device.Shape{N: t.pieces - 1, H: 1, W: dst.W, C: dst.C})
	t.first, t.others = values(dst), values(others)
	d.crew.do(t.pieces, t)
	for n := range others.N {
		d.workers[0].accumulate(t.first, imageOf(others, n))
	}
	d.Free(others)
}

func (t *gradientTask) run(worker, piece int) {
	w, sums := t.workers[worker], t.first
	if piece > 0 {
		sums = t.others[(piece-1)*len(sums):][:len(sums)]
	}
	clear(sums)
	bias := sums[len(sums)-t.dy.C:]
	total, span := t.x.N*t.bands, t.kernels.depth*t.rows
	for band := piece * total / t.pieces; band < (piece+1)*total/t.pieces; band++ {
		n, top := band/t.bands, band%t.bands*span
		partial := w.b.get(len(bias))
		w.sumRows(partial, rowsOf(t.dy, n, top*t.fan, (top+span)*t.fan))
		w.accumulate(bias, partial)

		p := w.begin(t.zeros, t.side*t.x.C, t.dy.C)
		t.prefetch(p, band+1)
		x := t.stageX(w, n, top)
		for tap := range t.fan * t.fan {
			for first := 0; first < t.dy.C; first += p.columns {
				var width int
				p.columns, width = t.kernels.panel(first, t.dy.C)
				dy := t.stageDY(w, n, top, tap, first)
				t.multiply(p, sums[tap*t.x.C*t.dy.C+first:], x, dy, width)
			}
		}
	}
}

// prefetch has the products of one band fetch another.
func (t *gradientTask) prefetch(p *product, band int) {
	span := t.kernels.depth * t.rows
	n, top := band/t.bands, band%t.bands*span
	steps := t.kernels.tiles(p.rows, t.dy.C) * t.side * t.fan * t.fan * len(t.offsets)
	p.prefetch(0, rowsOf(t.x, n, top*t.stride, (top+span)*t.stride+t.margin), steps)
	p.prefetch(1, rowsOf(t.dy, n, top*t.fan, (top+span)*t.fan), steps)
}

func (t *gradientTask) stageX(w *worker, n, top int) []float32 {
	rows, length := t.rows*t.stride+2*t.margin, t.x.W*t.x.C
	x := w.a.get(rows*t.pitch + maxTile)
	for row := range rows {
		dst, y := x[row*t.pitch:][:t.pitch], top*t.stride+row-t.margin
		clear(dst[:t.margin*t.x.C])
		clear(dst[t.margin*t.x.C+length:])
		w.move(t.kernels.pair, block{
			dst: dst[t.margin*t.x.C:], src: t.rowOrZeros(t.x, n, y), second: t.rowOrZeros(t.x, n, y+t.rows*t.stride),
			rows: 1, columns: length, strip: w.lanes, floor: floor(t.relu),
		})
	}
	return x
}

// stageDY returns the panel from channel first on, at the pixels that use one tap of the fan.
func (t *gradientTask) stageDY(w *worker, n, top, tap, first int) []float32 {
	columns, width := t.kernels.panel(first, t.dy.C)
	dy, cells := w.b.get(len(t.offsets)*width), ceilDiv(t.dy.W-tap%t.fan, t.fan)
	if cells < t.width || columns < width {
		clear(dy)
	}
	for row := 0; row < t.rows && cells > 0; row++ {
		y, at := (top+row)*t.fan+tap/t.fan, tap%t.fan*t.dy.C+first
		w.move(t.kernels.pair, block{
			dst: dy[row*t.width*width:], src: t.rowOrZeros(t.dy, n, y)[at:], second: t.rowOrZeros(t.dy, n, y+t.rows*t.fan)[at:],
			rows: cells, columns: columns, dstStride: width, srcStride: t.fan * t.dy.C, strip: w.lanes, floor: floor(false),
		})
	}
	return dy
}

// multiply adds a staged band's share to one panel of sums.
func (t *gradientTask) multiply(p *product, sums, x, dy []float32, width int) {
	cells := len(t.offsets)
	parts := ceilDiv(cells, productCells)
	for part := range parts {
		from, to := part*cells/parts, (part+1)*cells/parts
		p.offsets, p.b = t.offsets[from:to], dy[from*width:]
		for row := range t.side {
			p.a, p.dst = x[row*t.pitch:], sums[row*p.rows*p.stride:]
			p.add = p.dst
			t.kernels.channels(p)
		}
	}
}
