package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// streams is the length of the ahead and pace arrays of a product.
const streams = 3

// tiler emits a product kernel for one width of panel. It sums a tile of rows in registers,
// parks them in the sums field, and finishes them in a loop that all sizes of tile share.
type tiler struct {
	isa
	args     arguments
	rowBytes int // between rows of a
	taps     int // steps in a turn of the loop, each one row of a further on than the last
	vectors  int // across the panel

	a, left, at GPVirtual // the tile's first row of a, the rows from there on, and its offset in dst
}

func (m isa) product(name string, rowBytes, taps int) {
	args := m.function(name, "product")
	t := tiler{isa: m, args: args, rowBytes: rowBytes, taps: taps, a: args.load("a"), left: args.load("rows"), at: GP64()}
	XORQ(t.at, t.at)
	CMPQ(args.field("columns"), U8(m.lanes))
	branch(JLE, func() { t.panel(2) }, func() { t.panel(1) })
	finish()
}

func (t tiler) panel(vectors int) {
	t.vectors = vectors
	if t.accumulators+t.taps*vectors >= t.registers() {
		t.taps = 1
	}
	full := t.accumulators / vectors
	next := here("tile")
	CMPQ(t.left, U8(2*full/3))
	branch(JLE, func() { t.tile(full) }, func() {
		CMPQ(t.left, U8(full/3))
		branch(JLE, func() { t.tile(2 * full / 3) }, func() { t.tile(full / 3) })
	})

	rows := GP64()
	MOVQ(U32(full), rows)
	CMPQ(t.left, rows)
	CMOVQLT(t.left, rows)
	columns := t.args.load("columns")
	SUBQ(U8((vectors-1)*t.lanes), columns)
	t.partial(columns, []int{t.lanes, 4}, func(mask Op) { t.epilogue(rows, mask) })

	ADDQ(U32(full*t.rowBytes), t.a)
	SUBQ(U8(full), t.left)
	JG(next)
}

func (t tiler) tile(rows int) {
	Commentf("%d rows by %d vectors", rows, t.vectors)
	sums, bias := make([]Op, rows*t.vectors), Mem{Base: t.args.load("bias")}
	for i := range sums {
		if i < t.vectors {
			sums[i] = t.load(bias.Offset(i*t.bytes()), nil)
		} else {
			sums[i] = t.op(VMOVAPS, sums[i%t.vectors])
		}
	}

	var ahead, pace [streams]GPVirtual
	for i := range ahead {
		ahead[i], pace[i] = clone(t.args.field("ahead").Offset(8*i)), clone(t.args.field("pace").Offset(8*i))
	}
	b, offset, end := t.args.load("b"), t.args.load("offsets"), t.args.length("offsets")
	LEAQ(Mem{Base: offset, Index: end, Scale: 8}, end)
	step, a := here("step"), clone(Mem{Base: offset})
	LEAQ(Mem{Base: t.a, Index: a, Scale: 4}, a)
	t.multiply(sums, Mem{Base: a}, Mem{Base: b})
	for i := range t.taps * streams {
		PREFETCHT1(Mem{Base: ahead[i%streams]})
		ADDQ(pace[i%streams], ahead[i%streams])
	}
	ADDQ(U32(t.taps*t.vectors*t.bytes()), b)
	ADDQ(U8(8*t.taps), offset)
	CMPQ(offset, end)
	JB(step)
	for i, address := range ahead {
		MOVQ(address, t.args.field("ahead").Offset(8*i))
	}

	parked := Mem{Base: t.args.load("sums")}
	for i, sum := range sums {
		t.store(sum, parked.Offset(i*t.bytes()), nil)
	}
}

// multiply adds, for each tap, the outer product of a column of a and a row of b.
// The taps share their loads of a, which would otherwise limit a narrow panel.
func (t tiler) multiply(sums []Op, a, b Mem) {
	weights, rows := make([]Op, t.taps*t.vectors), len(sums)/t.vectors
	for i := range weights {
		weights[i] = t.load(b.Offset(i*t.bytes()), nil)
	}
	for source := range rows + t.taps - 1 {
		var x Op = a.Offset(source * t.rowBytes)
		if len(weights) > 1 || t.isa == avx2 {
			x = t.splat(x)
		}
		for i, w := range weights {
			row := source - i/t.vectors
			if row < 0 || row >= rows {
				continue
			}
			switch sum := sums[row*t.vectors+i%t.vectors]; {
			case t.isa == bf16:
				dotPairs(x, w, sum)
			case IsMem(x):
				VFMADD231PS_BCST(x, w, sum)
			default:
				VFMADD231PS(x, w, sum)
			}
		}
	}
}

// epilogue emits a loop over the parked sums for each combination of the optional operands.
// The mask applies to the last vector of a row.
func (t tiler) epilogue(rows GPVirtual, last Op) {
	masks := make([]Op, t.vectors)
	masks[t.vectors-1] = last
	optional := func(name string, then func(base Register)) {
		base := t.args.load(name)
		TESTQ(base, base)
		branch(JEQ, func() { then(base) }, func() { then(nil) })
	}
	gates := make([]Op, t.vectors)
	for v := range gates {
		gates[v] = t.float(1)
	}
	optional("gate", func(gate Register) {
		for v := 0; v < t.vectors && gate != nil; v++ {
			VMOVAPS(t.load(Mem{Base: gate, Disp: v * t.bytes()}, masks[v]), gates[v])
		}
	})
	parked, dst, stride, zero := t.args.load("sums"), t.args.load("dst"), t.args.stride("stride"), t.word(0)
	optional("mask", func(mask Register) {
		optional("add", func(add Register) {
			row := here("row")
			for v, lanes := range masks {
				in := func(base Register) Mem { return Mem{Base: base, Index: t.at, Scale: 1, Disp: v * t.bytes()} }
				y := t.op(VMULPS, Mem{Base: parked, Disp: v * t.bytes()}, gates[v])
				if mask != nil {
					y = t.choose(zero, less, t.load(in(mask), lanes), y, zero)
				}
				if add != nil {
					y = t.op(VADDPS, t.load(in(add), lanes), y)
				}
				t.store(y, in(dst), lanes)
			}
			ADDQ(U32(t.vectors*t.bytes()), parked)
			ADDQ(stride, t.at)
			DECQ(rows)
			JG(row)
		})
	})
}
