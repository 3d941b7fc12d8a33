package cpu

import "snapmri/device"

type matMulTask struct {
	*Device
	dst, a, b  device.Tensor
	transposed bool
	offsets    []int
	plane      int // words between strips of the staged a
}

// MatMul implements device.Device.
func (d *Device) MatMul(dst, a, b device.Tensor, transposeA bool) {
	rows, inner := a.W, a.C
	if transposeA {
		rows, inner = inner, rows
	}
	require(dst.H*a.H*b.H == 1 && rows == dst.W && inner == b.W && inner > 0 && b.C == dst.C,
		"MatMul", dst.Shape, a.Shape, b.Shape)
	t, lanes := &d.tasks.matMul, d.exact.lanes
	*t = matMulTask{d, dst, a, b, transposeA, t.offsets[:0], rows * lanes}
	for k := range inner {
		if transposeA {
			t.offsets = append(t.offsets, k*rows)
		} else {
			t.offsets = append(t.offsets, k/lanes*t.plane+k%lanes)
		}
	}
	d.zeros.get(2 * lanes)
	d.crew.do(dst.N, t)
}

func (t *matMulTask) run(worker, n int) {
	w, rows, inner := t.workers[worker], t.dst.W, t.b.W
	a, kernel := w.a.get(rows*roundUp(inner, w.lanes)+maxTile*w.lanes), w.channels
	if t.transposed {
		copy(a, imageOf(t.a, n))
	} else {
		kernel = w.pixels
		w.move(w.copy, block{
			dst: a, src: imageOf(t.a, n), rows: rows, columns: inner,
			dstStride: w.lanes, srcStride: inner, strip: t.plane, floor: floor(false),
		})
	}
	p := w.begin(t.zeros, rows, t.dst.C)
	p.a, p.offsets = a, t.offsets
	for first := 0; first < t.dst.C; first += p.columns {
		columns, width := w.panel(first, t.dst.C)
		p.b, p.dst, p.columns = w.b.get(inner*width), imageOf(t.dst, n)[first:], columns
		w.copyRows(w.copy, p.b, imageOf(t.b, n)[first:], inner, columns, width, t.b.C)
		kernel(p)
	}
}
