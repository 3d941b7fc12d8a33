package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// A mover is the part of a block kernel that differs. It returns the code that moves one vector,
// and how many bytes apart the source's strips lie.
type mover func(args arguments) (move func(dst, src Mem, mask Op), srcStrip int)

// block emits a kernel that walks down one strip of columns after another.
func (m isa) block(name string, prepare mover) {
	args := m.function(name, "block")
	move, srcStrip := prepare(args)
	dstTop, srcTop := args.load("dst"), args.load("src")
	dstStride, srcStride, dstStrip := args.stride("dstStride"), args.stride("srcStride"), args.stride("strip")
	m.strips(args.load("columns"), []int{1, 2, 4}, func(mask Op) {
		dst, src, rows := clone(dstTop), clone(srcTop), args.load("rows")
		row := here("row")
		move(Mem{Base: dst}, Mem{Base: src}, mask)
		ADDQ(dstStride, dst)
		ADDQ(srcStride, src)
		DECQ(rows)
		JG(row)
		ADDQ(dstStrip, dstTop)
		ADDQ(U8(srcStrip), srcTop)
	})
	finish()
}

// rectifier returns code that loads a vector and raises it to the block's floor. A NaN stays one.
func (m isa) rectifier(args arguments) func(src Mem, mask Op) Op {
	floor := m.splat(args.field("floor"))
	return func(src Mem, mask Op) Op { return m.op(VMAXPS, m.load(src, mask), floor) }
}

func (m isa) copyLanes(args arguments) (func(dst, src Mem, mask Op), int) {
	load := m.rectifier(args)
	return func(dst, src Mem, mask Op) { m.store(load(src, mask), dst, mask) }, m.bytes()
}

func (m isa) repeatLanes(arguments) (func(dst, src Mem, mask Op), int) {
	return func(dst, src Mem, mask Op) { m.store(m.splat(src), dst, mask) }, 0
}

func narrowLanes(args arguments) (func(dst, src Mem, mask Op), int) {
	load := bf16.rectifier(args)
	return func(dst, src Mem, mask Op) { VMOVUPS(round(YMM(), load(src, mask)), dst) }, bf16.bytes()
}

func pairLanes(args arguments) (func(dst, src Mem, mask Op), int) {
	m := bf16
	load := m.rectifier(args)
	interleave := m.load(sequence("halves", func(i uint32) uint32 { return i | (i+16)<<16 }), nil)
	apart := args.load("second")
	SUBQ(args.field("src"), apart)
	return func(dst, src Mem, mask Op) {
		both := round(ZMM(), load(src.Idx(apart, 1), mask), load(src, mask))
		m.store(m.op(VPERMW, both, interleave), dst, mask)
	}, m.bytes()
}
