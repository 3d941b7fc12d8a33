package cpu

import "snapmri/device"

// worker is what one thread needs to call the kernels.
type worker struct {
	*kernels // float32 throughout
	product  product
	block    block
	span     span
	noise    noise
	a, b     scratch
}

func newWorker(k *kernels) *worker {
	return &worker{kernels: k, product: product{sums: aligned(maxTile * maxLanes)}}
}

// move runs a block kernel.
func (w *worker) move(kernel func(*block), b block) {
	if b.rows > 0 {
		w.block = b
		kernel(&w.block)
	}
}

// copyRows runs the copy or repeat kernel between plain matrices.
func (w *worker) copyRows(kernel func(*block), dst, src []float32, rows, columns, dstStride, srcStride int) {
	w.move(kernel, block{
		dst: dst, src: src, rows: rows, columns: columns,
		dstStride: dstStride, srcStride: srcStride, strip: w.lanes, floor: floor(false),
	})
}

// mapSpan sets dst = f(a, b).
func (w *worker) mapSpan(dst []float32, f device.Func, a, b []float32) {
	w.span = span{dst: dst, a: a, b: b, op: f.Op, p: f.P, q: f.Q}
	w.apply(&w.span)
}

// accumulate adds the first len(dst) values of src to dst.
func (w *worker) accumulate(dst, src []float32) {
	w.mapSpan(dst, device.Func{Op: device.Mix, P: 1, Q: 1}, dst, src[:len(dst)])
}

// sumRows sets dst to the sum of the rows of src, which are as long as dst. It uses w.a.
// Short rows are added many at a time, and those partial sums are then folded in halves.
func (w *worker) sumRows(dst, src []float32) {
	width := len(dst)
	rows := min(ceilDiv(chunk, width), len(src)/width)
	partial := w.a.get(rows * width)
	for at := copy(partial, src); at < len(src); at += len(partial) {
		w.accumulate(partial[:min(len(partial), len(src)-at)], src[at:])
	}
	for ; rows > 1; rows -= rows / 2 {
		w.accumulate(partial[:rows/2*width], partial[(rows-rows/2)*width:])
	}
	copy(dst, partial)
}

// begin returns the worker's product with no optional operands and nothing to prefetch.
func (w *worker) begin(bias []float32, rows, stride int) *product {
	p := &w.product
	*p = product{sums: p.sums, bias: bias, rows: rows, stride: stride}
	for stream := range p.ahead {
		p.prefetch(stream, nil, 1)
	}
	return p
}
