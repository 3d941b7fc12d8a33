package cpu

import "snapmri/device"

// Sizes in values: a chunk of each operand fits the first-level cache, and a piece is worth a thread.
const (
	chunk     = 2048
	pieceSize = 16 * chunk
)

// runs cuts the pixels of each image into pieces, and those into chunks.
type runs struct{ pixels, perChunk, perPiece, pieces int }

func newRuns(s device.Shape) runs {
	r := runs{pixels: s.H * s.W, perChunk: roundUp(ceilDiv(chunk, max(s.C, 1)), maxLanes)}
	r.perPiece = r.perChunk * (pieceSize / chunk)
	r.pieces = ceilDiv(r.pixels, r.perPiece)
	return r
}

// piece returns the image and the pixels [from, to) of a piece.
func (r runs) piece(i int) (n, from, to int) {
	from = i % r.pieces * r.perPiece
	return i / r.pieces, from, min(from+r.perPiece, r.pixels)
}

// spread copies count pixels of image n of t, from pixel from on, as t broadcasts to the shape s.
// In dst they lie stride apart.
func (w *worker) spread(dst []float32, stride int, t device.Tensor, s device.Shape, n, from, count int) {
	src, kernel, step := imageOf(t, n), w.copy, t.C
	if t.C != s.C {
		kernel = w.repeat
	}
	if t.H == s.H && t.W == s.W {
		w.copyRows(kernel, dst, src[from*t.C:], count, s.C, stride, step)
		return
	}
	if t.W == 1 {
		step = 0
	}
	for done := 0; done < count; {
		y, x := (from+done)/s.W, (from+done)%s.W
		run, first := min(count-done, s.W-x), src[(y%t.H*t.W+x%t.W)*t.C:]
		if t.W*t.C == 1 && stride == s.C {
			w.copyRows(w.repeat, dst[done*stride:], first, 1, run*s.C, 0, 0)
		} else {
			w.copyRows(kernel, dst[done*stride:], first, run, s.C, stride, step)
		}
		done += run
	}
}

type mapTask struct {
	*Device
	runs
	dst      device.Tensor
	f        device.Func
	operands [2]device.Tensor
}

// operandCount is the number of operands that each Op reads.
var operandCount = [...]int{
	device.Affine: 1, device.Sqrt: 1, device.Log: 1, device.Exp: 1, device.Clamp: 1,
	device.Mix: 2, device.Mul: 2, device.Div: 2, device.Inside: 2,
}

// Map implements device.Device.
func (d *Device) Map(dst device.Tensor, f device.Func, a, b device.Tensor) {
	t := &d.tasks.apply
	*t = mapTask{Device: d, dst: dst, f: f, operands: [2]device.Tensor{a, b}}
	operands, size := t.operands[:operandCount[f.Op]], dst.H*dst.W*dst.C
	flat := true
	for _, o := range operands {
		require(!o.Absent() && broadcasts(o, dst.Shape), "Map", dst.Shape, o.Shape)
		flat = flat && (o.Len() == o.N || o.Len() == o.N*size)
	}
	if flat { // one long row of single values can be cut anywhere
		t.dst.Shape = device.Shape{N: dst.N, H: 1, W: size, C: 1}
		for i, o := range operands {
			operands[i].Shape = device.Shape{N: o.N, H: 1, W: o.Len() / o.N, C: 1}
		}
	}
	t.runs = newRuns(t.dst.Shape)
	d.crew.do(dst.N*t.pieces, t)
}

func (t *mapTask) run(worker, piece int) {
	w, s := t.workers[worker], t.dst.Shape
	n, from, to := t.piece(piece)
	var in [2][]float32
	for at := from; at < to; at += t.perChunk {
		count := min(t.perChunk, to-at)
		for i, o := range t.operands[:operandCount[t.f.Op]] {
			switch {
			case o.H == s.H && o.W == s.W && o.C == s.C:
				in[i] = imageOf(o, n)[at*s.C:]
			case at == from || o.H*o.W > 1: // what is the same in every pixel is spread once
				in[i] = [...]*scratch{&w.a, &w.b}[i].get(count * s.C)
				w.spread(in[i], s.C, o, s, n, at, count)
			}
		}
		w.mapSpan(imageOf(t.dst, n)[at*s.C:][:count*s.C], t.f, in[0], in[1])
	}
}

type joinTask struct {
	*Device
	runs
	dst   device.Tensor
	parts []device.Tensor
}

// Join implements device.Device.
func (d *Device) Join(dst device.Tensor, parts []device.Tensor) {
	channels := 0
	for _, p := range parts {
		require(broadcasts(p, device.Shape{H: dst.H, W: dst.W, C: p.C}), "Join", dst.Shape, p.Shape)
		channels += p.C
	}
	require(channels == dst.C && len(parts) <= device.MaxParts, "Join", dst.Shape)
	t := &d.tasks.join
	*t = joinTask{d, newRuns(dst.Shape), dst, append(t.parts[:0], parts...)}
	d.crew.do(dst.N*t.pieces, t)
}

func (t *joinTask) run(worker, piece int) {
	n, from, to := t.piece(piece)
	for at := from; at < to; at += t.perChunk {
		dst, s := imageOf(t.dst, n)[at*t.dst.C:], t.dst.Shape
		for _, p := range t.parts {
			s.C = p.C
			t.workers[worker].spread(dst, t.dst.C, p, s, n, at, min(t.perChunk, to-at))
			dst = dst[p.C:]
		}
	}
}

type pickTask struct {
	*Device
	runs
	dst, src device.Tensor
	channel  int
}

// Pick implements device.Device.
func (d *Device) Pick(dst, src device.Tensor, from int) {
	require(dst.N == src.N && dst.H == src.H && dst.W == src.W && from >= 0 && from+dst.C <= src.C,
		"Pick", dst.Shape, src.Shape)
	t := &d.tasks.pick
	*t = pickTask{d, newRuns(src.Shape), dst, src, from}
	d.crew.do(dst.N*t.pieces, t)
}

func (t *pickTask) run(worker, piece int) {
	w := t.workers[worker]
	n, from, to := t.piece(piece)
	dst, src := imageOf(t.dst, n)[from*t.dst.C:], imageOf(t.src, n)[from*t.src.C+t.channel:]
	w.copyRows(w.copy, dst, src, to-from, t.dst.C, t.dst.C, t.src.C)
}

type randomTask struct {
	*Device
	runs
	dst   device.Tensor
	key   [3]uint32
	first uint32
}

// Random implements device.Device.
func (d *Device) Random(dst device.Tensor, key uint64, first uint32) {
	t, low, high := &d.tasks.random, uint32(key), uint32(key>>32)
	flat := device.Shape{H: 1, W: dst.H * dst.W * dst.C, C: 1}
	*t = randomTask{d, newRuns(flat), dst, [3]uint32{low, high, 0x1BD11BDA ^ low ^ high}, first}
	d.crew.do(dst.N*t.pieces, t)
}

func (t *randomTask) run(worker, piece int) {
	w := t.workers[worker]
	n, from, to := t.piece(piece)
	fill := func(dst []float32, from int) []float32 {
		w.noise = noise{dst, t.key, t.first + uint32(n), uint32(from / 2)}
		w.normals(&w.noise)
		return dst
	}
	dst, whole := imageOf(t.dst, n), to-(to-from)%noiseGroup
	if from < whole {
		fill(dst[from:whole], from)
	}
	if whole < to {
		copy(dst[whole:], fill(w.a.get(noiseGroup), whole))
	}
}
