package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layouts of lanes.Dense, Group, Line and Stencil, in bytes.
const (
	denseSize, denseGroups, denseGroupCount, denseLines, denseCoefficients = 0, 8, 16, 32, 56
	groupStart, groupLines, groupRepeats, groupBytes                       = 0, 8, 16, 24
	lineIndex, lineFactor, lineBytes                                       = 0, 8, 16
	taps, tapPoint, tapWeight, tapBytes                                    = 10, 0, 4, 8
)

// ends returns the pointers to the lines and to the points.
func ends(adjoint bool) (lines, points reg.Register) {
	if adjoint {
		return pointer("src"), pointer("dst")
	}
	return pointer("dst"), pointer("src")
}

// denseKernel holds the registers that walk through a lanes.Dense.
type denseKernel struct {
	isa
	lines, points, size, group, line, coefficients reg.Register
	turn                                           value // multiplies a swapped value into i times the value
}

func (set isa) dense(adjoint bool) string {
	name := set.function("dense", adjoint, "func(dst, src []Vector, d *Dense)")
	d := integer("d")
	k := denseKernel{
		isa: set, size: copyOf(at(d, denseSize)), group: copyOf(at(d, denseGroups)), line: copyOf(at(d, denseLines)),
		coefficients: copyOf(at(d, denseCoefficients)), turn: set.constant(-1, 1),
	}
	k.lines, k.points = ends(adjoint)
	repeat(copyOf(at(d, denseGroupCount)), func() {
		done, next := newLabel(), copyOf(k.coefficients)
		for count := range set.groupLines + 1 {
			other := newLabel()
			build.CMPQ(at(k.group, groupLines), operand.U8(count))
			build.JNE(other)
			set.parts(func() {
				build.MOVQ(k.coefficients, next)
				if adjoint {
					k.adjoint(count, next)
				} else if count > 0 {
					k.forward(count, next)
				}
			}, k.lines, k.points)
			build.MOVQ(next, k.coefficients)
			advance(k.line, count*lineBytes)
			build.JMP(done)
			place(other)
		}
		place(done)
		advance(k.group, groupBytes)
	})
	finish()
	return name
}

// pairs runs body on the block's points from both ends inwards, then middle if one is left.
func (k denseKernel) pairs(count int, coefficients reg.Register, body func(low, high operand.Mem), middle func(operand.Mem)) {
	low, high, pairs := copyOf(at(k.group, groupStart)), copyOf(k.size), copyOf(k.size)
	build.ADDQ(low, high)
	for _, r := range []reg.Register{low, high} {
		build.SHLQ(operand.U8(6), r)
		build.ADDQ(k.points, r)
	}
	build.SHRQ(operand.U8(1), pairs)
	repeat(pairs, func() {
		advance(high, -vector)
		body(at(low, 0), at(high, 0))
		advance(low, vector)
		advance(coefficients, 8*count)
	})
	build.CMPQ(low, high)
	when(func() { middle(at(low, 0)) })
}

// zero clears a new register without a load. Naming the new one as the source would confuse avo's allocator.
func (k denseKernel) zero() value { return k.binary(build.VXORPS, k.turn, k.turn) }

// address returns the place of the group's line i.
func (k denseKernel) address(i int) operand.Mem {
	offset := copyOf(at(k.line, i*lineBytes+lineIndex))
	build.SHLQ(operand.U8(6), offset)
	return at(k.lines, 0).Idx(offset, 1)
}

func (k denseKernel) timesFactor(v value, i int, conjugate bool) value {
	factor := at(k.line, i*lineBytes+lineFactor)
	return k.times(v, k.scalar(factor), k.scalar(factor.Offset(4)), conjugate)
}

func (k denseKernel) forward(count int, coefficients reg.Register) {
	even, odd := make([]value, count), make([]value, count)
	for i := range count {
		even[i], odd[i] = k.zero(), k.zero()
	}
	k.pairs(count, coefficients, func(low, high operand.Mem) {
		a, b := k.load(low), k.load(high)
		sum, difference := k.add(a, b), k.sub(a, b)
		for i := range count {
			k.addScaled(even[i], sum, at(coefficients, 8*i))
			k.addScaled(odd[i], difference, at(coefficients, 8*i+4))
		}
	}, func(middle operand.Mem) {
		v := k.load(middle)
		for i := range count {
			build.VADDPS(v, even[i], even[i])
		}
	})
	for i := range count {
		build.VFMADD231PS(k.swap(odd[i]), k.turn, even[i])
		build.VMOVUPS(k.timesFactor(even[i], i, false), k.address(i))
	}
}

func (k denseKernel) adjoint(count int, coefficients reg.Register) {
	straight, turned := make([]value, count), make([]value, count)
	for i := range count {
		straight[i] = k.timesFactor(k.load(k.address(i)), i, true)
		turned[i] = k.mul(k.swap(straight[i]), k.turn)
	}
	store := func(points []operand.Mem, values ...value) {
		build.CMPB(at(k.group, groupRepeats), operand.U8(0))
		when(func() {
			for i, v := range values {
				build.VADDPS(points[i], v, v)
			}
		})
		for i, v := range values {
			build.VMOVUPS(v, points[i])
		}
	}
	k.pairs(count, coefficients, func(low, high operand.Mem) {
		even, odd := k.zero(), k.zero()
		for i := range count {
			k.addScaled(even, straight[i], at(coefficients, 8*i))
			k.addScaled(odd, turned[i], at(coefficients, 8*i+4))
		}
		store([]operand.Mem{low, high}, k.sub(even, odd), k.add(even, odd))
	}, func(middle operand.Mem) {
		sum := k.zero()
		for _, v := range straight {
			sum = k.add(sum, v)
		}
		store([]operand.Mem{middle}, sum)
	})
}

func (set isa) stencil(adjoint bool) string {
	name := set.function("stencil", adjoint, "func(dst, src []Vector, s []Stencil)")
	lines, points := ends(adjoint)
	s := pointer("s")
	repeat(build.Load(build.Param("s").Len(), build.GP64()), func() {
		set.parts(func() {
			line := set.constant(0, 0)
			if adjoint {
				line = set.load(at(lines, 0))
			}
			for t := range taps {
				offset := build.GP64()
				build.MOVLQSX(at(s, t*tapBytes+tapPoint), offset)
				build.SHLQ(operand.U8(6), offset)
				point, weight := at(points, 0).Idx(offset, 1), at(s, t*tapBytes+tapWeight)
				if v := set.load(point); adjoint {
					set.addScaled(v, line, weight)
					build.VMOVUPS(v, point)
				} else {
					set.addScaled(line, v, weight)
				}
			}
			if !adjoint {
				build.VMOVUPS(line, at(lines, 0))
			}
		}, lines, points)
		advance(lines, vector)
		advance(s, taps*tapBytes)
	})
	finish()
	return name
}
