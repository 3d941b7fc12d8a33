package cpu

import "snapmri/device"

// sumTask adds up the middle axis of an array shaped (outer, count, inner).
type sumTask struct {
	*Device
	dst, src               []float32
	count, inner, perPiece int
}

// Sum implements device.Device. Each run of neighbouring axes that shrink takes one pass.
func (d *Device) Sum(dst, src device.Tensor) {
	require(broadcasts(dst, src.Shape) && src.N%dst.N == 0, "Sum", dst.Shape, src.Shape)
	from := [...]int{src.N / dst.N, dst.N, src.H, src.W, src.C}
	to := [...]int{1, dst.N, dst.H, dst.W, dst.C}
	t, in, inner := &d.tasks.sum, values(src), 1
	if dst.Len() == src.Len() {
		copy(values(dst), in)
	}
	var held device.Tensor
	for axis := len(from) - 1; len(in) > dst.Len(); axis-- {
		count := 1
		for ; axis >= 0 && to[axis] == 1; axis-- {
			count *= from[axis]
		}
		if count > 1 {
			out, partial := values(dst), device.Tensor{}
			if size := len(in) / count; size > len(out) {
				partial = d.Alloc(device.Shape{N: 1, H: 1, W: 1, C: size})
				out = values(partial)
			}
			*t = sumTask{d, out, in, count, inner, ceilDiv(pieceSize, count*inner) * inner}
			d.crew.do(ceilDiv(len(out), t.perPiece), t)
			d.Free(held)
			in, held = out, partial
		}
		inner *= to[max(axis, 0)]
	}
}

func (t *sumTask) run(worker, piece int) {
	for at := piece * t.perPiece; at < min((piece+1)*t.perPiece, len(t.dst)); at += t.inner {
		dst, src := t.dst[at:][:t.inner], t.src[at*t.count:][:t.count*t.inner]
		if len(src) > 4*maxLanes {
			t.workers[worker].sumRows(dst, src)
			continue
		}
		for i := range dst { // too short to be worth a kernel
			var sum float32
			for j := i; j < len(src); j += len(dst) {
				sum += src[j]
			}
			dst[i] = sum
		}
	}
}

type blurTask struct {
	*Device
	dst, src device.Tensor
	radius   int
	shares   scratch // for each value of a row, one over the columns in its window
}

const blurRows = 16 // in a piece

// window returns the part of [0, size) within the radius of i.
func (t *blurTask) window(i, size int) (from, to int) {
	return max(i-t.radius, 0), min(i+t.radius+1, size)
}

// Blur implements device.Device.
func (d *Device) Blur(dst, src device.Tensor, radius int) {
	require(dst.Shape == src.Shape && radius >= 0, "Blur", dst.Shape, src.Shape)
	t := &d.tasks.blur
	*t = blurTask{d, dst, src, min(radius, max(src.H, src.W)), t.shares}
	tabulate(t.shares.get(src.W*src.C), func(i int) float32 {
		from, to := t.window(i/src.C, src.W)
		return 1 / float32(to-from)
	})
	d.crew.do(ceilDiv(src.N*src.H, blurRows), t)
}

func (t *blurTask) run(worker, piece int) {
	w, s := t.workers[worker], t.src.Shape
	width, margin := s.W*s.C, t.radius*s.C
	padded := w.b.get(width + 2*margin)
	clear(padded)
	for row := piece * blurRows; row < min((piece+1)*blurRows, s.N*s.H); row++ {
		top, bottom := t.window(row%s.H, s.H)
		w.sumRows(padded[margin:][:width], imageOf(t.src, row/s.H)[top*width:bottom*width])
		dst := values(t.dst)[row*width:][:width]
		copy(dst, padded)
		for shift := s.C; shift <= 2*margin; shift += s.C {
			w.accumulate(dst, padded[shift:])
		}
		w.mapSpan(dst, device.Func{Op: device.Mul, P: 1 / float32(bottom-top)}, dst, t.shares)
	}
}
