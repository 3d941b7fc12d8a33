package cpu

import "snapmri/device"

// geometry describes a Kind as a window that slides over the input. Each of its positions, a cell,
// makes one output pixel, or for Up a square of them with one tap each.
type geometry struct {
	side   int // of the window
	stride int // of the window
	margin int // pixels of the window before the cell
	fan    int // side of the square of output pixels
}

var geometries = [...]geometry{
	device.Point: {side: 1, stride: 1, fan: 1},
	device.Same:  {side: 3, stride: 1, margin: 1, fan: 1},
	device.Down:  {side: 2, stride: 2, fan: 1},
	device.Up:    {side: 1, stride: 1, fan: 2},
}

// cells returns the number of cells along each axis, and whether the shapes agree on it.
func (g geometry) cells(in, out device.Shape) (height, width int, ok bool) {
	height, width = ceilDiv(in.H, g.stride), ceilDiv(in.W, g.stride)
	return height, width, in.N == out.N && height == ceilDiv(out.H, g.fan) && width == ceilDiv(out.W, g.fan)
}

// rowsOf returns what an image of t has of the rows [from, to).
func rowsOf(t device.Tensor, n, from, to int) []float32 {
	from, to = max(from, 0), min(to, t.H)
	if from >= to {
		return nil
	}
	return imageOf(t, n)[from*t.W*t.C : to*t.W*t.C]
}

// rowOrZeros returns one row of an image, or d.zeros, which must be as long, for a row outside it.
func (d *Device) rowOrZeros(t device.Tensor, n, y int) []float32 {
	if row := rowsOf(t, n, y, y+1); row != nil {
		return row
	}
	return d.zeros
}

// skip returns v[n:], or nil for an absent operand.
func skip(v []float32, n int) []float32 {
	if v == nil {
		return nil
	}
	return v[n:]
}

// convTask convolves bands of rows. It stages each input row once, rectified, rounded and padded, in a
// ring of side rows. A staged row has a plane for each strip of channels, and for Down one for
// the even and one for the odd pixels, so that neighbouring cells always lie one strip apart.
type convTask struct {
	*Device
	device.Conv
	geometry
	dst, x        device.Tensor
	height, width int // in cells
	bands         int // in an image

	slot, plane, row int   // words in a staged strip, plane and row
	offsets          []int // of the window's words, for each row of the ring that it may start at
}

// Conv implements device.Device.
func (d *Device) Conv(dst, x device.Tensor, c device.Conv) {
	t, k, g := &d.tasks.conv, d.kernels, geometries[c.Filter.Kind]
	height, width, ok := g.cells(x.Shape, dst.Shape)
	require(ok && x.C == c.Filter.In && dst.C == c.Filter.Out, "Conv", dst.Shape, x.Shape)
	like := func(t device.Tensor, h, w int) bool { return t.Absent() || t.H == h && t.W == w && t.C == dst.C }
	require(like(c.Gate, 1, 1) && like(c.Mask, dst.H, dst.W) && like(c.Add, dst.H, dst.W),
		"Conv", dst.Shape, c.Gate.Shape, c.Mask.Shape, c.Add.Shape)

	*t = convTask{Device: d, Conv: c, geometry: g, dst: dst, x: x, height: height, width: width, offsets: t.offsets[:0]}
	t.slot = k.lanes / k.depth
	t.plane = roundUp((width+2*g.margin)*t.slot, k.lanes)
	strips := ceilDiv(x.C, k.lanes)
	t.row = g.stride * strips * t.plane
	for start := range g.side {
		for row := range g.side {
			for word := range ceilDiv(x.C, k.depth) {
				at := (start+row)%g.side*t.row + word/t.slot*t.plane + word%t.slot
				for column := range g.side {
					t.offsets = append(t.offsets, at+column%g.stride*strips*t.plane+column/g.stride*t.slot)
				}
			}
		}
	}
	d.zeros.get(max(x.W*x.C, 2*k.lanes))

	// A few bands for each thread even out their loads. The bits do not depend on the cuts.
	t.bands = 1
	if d.threads > 1 {
		t.bands = max(min(ceilDiv(4*d.threads, max(x.N, 1)), height/2), 1)
	}
	d.crew.do(x.N*t.bands, t)
}

func (t *convTask) run(worker, piece int) {
	w, n, band := t.workers[worker], piece/t.bands, piece%t.bands
	ring := w.a.get(t.side*t.row + maxTile*t.slot)
	clear(ring)
	top, bottom := band*t.height/t.bands, (band+1)*t.height/t.bands
	steps := len(t.offsets) / t.side
	p := w.begin(nil, 0, t.fan*t.dst.C)
	p.a = ring
	staged := top * t.stride // rows count from the first of the margin
	for y := top; y < bottom; y++ {
		for ; staged < y*t.stride+t.side; staged++ {
			t.stage(w, ring[staged%t.side*t.row:], t.rowOrZeros(t.x, n, staged-t.margin))
		}
		p.offsets = t.offsets[y*t.stride%t.side*steps:][:steps]
		t.prefetch(p, n, y+1)
		for tap := range t.fan * t.fan {
			if row, column := y*t.fan+tap/t.fan, tap%t.fan; row < t.dst.H && column < t.dst.W {
				p.rows = ceilDiv(t.dst.W-column, t.fan)
				t.multiply(p, n, (row*t.dst.W+column)*t.dst.C, tap)
			}
		}
	}
}

func (t *convTask) stage(w *worker, dst, src []float32) {
	for parity := range min(t.stride, t.x.W) {
		w.move(t.kernels.narrow, block{
			dst: dst[parity*t.row/t.stride+t.margin*t.slot:], src: src[parity*t.x.C:],
			rows: ceilDiv(t.x.W-parity, t.stride), columns: t.x.C,
			dstStride: t.slot, srcStride: t.stride * t.x.C, strip: t.plane, floor: floor(t.ReLU),
		})
	}
}

// prefetch has the products of one row of cells fetch what row y will need.
func (t *convTask) prefetch(p *product, n, y int) {
	steps := t.kernels.tiles(t.width, t.dst.C) * t.fan * t.fan * len(p.offsets)
	last := y*t.stride + t.side - t.margin
	p.prefetch(0, rowsOf(t.x, n, last-t.stride, last), steps)
	p.prefetch(1, rowsOf(t.dst, n, y*t.fan, (y+1)*t.fan), steps)
	other := t.Add
	if other.Absent() || other.Data == t.dst.Data {
		other = t.Mask
	}
	p.prefetch(2, rowsOf(other, n, y*t.fan, (y+1)*t.fan), steps)
}

// multiply makes the pixels of one output row that use one tap of the fan, starting at value at of image n.
func (t *convTask) multiply(p *product, n, at, tap int) {
	weights, steps := values(t.Filter.Packed), len(p.offsets)
	bias := weights[len(weights)-t.Filter.Packed.C:]
	dst, gate, mask, add := imageOf(t.dst, n), imageOf(t.Gate, n), imageOf(t.Mask, n), imageOf(t.Add, n)
	for first := 0; first < t.dst.C; first += p.columns {
		columns, width := t.kernels.panel(first, t.dst.C)
		p.b, p.bias, p.columns = weights[(first*t.fan*t.fan+tap*width)*steps:], bias[first:], columns
		if t.NoBias {
			p.bias = t.zeros
		}
		p.dst, p.gate, p.mask, p.add = dst[at+first:], skip(gate, first), skip(mask, at+first), skip(add, at+first)
		if t.Filter.Kind == device.Same {
			t.kernels.sliding(p)
		} else {
			t.kernels.pixels(p)
		}
	}
}
