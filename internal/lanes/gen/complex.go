package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A value is a register of complex numbers, with real and imaginary parts side by side.
type value = reg.VecVirtual

var constants []uint64

// constant returns a register that holds re and im in every lane.
func (set isa) constant(re, im float64) value {
	bits := uint64(math.Float32bits(float32(re))) | uint64(math.Float32bits(float32(im)))<<32
	if !slices.Contains(constants, bits) {
		constants = append(constants, bits)
	}
	address := operand.NewDataAddr(operand.NewStaticSymbol("constants"), 8*slices.Index(constants, bits))
	return set.unary(build.VBROADCASTSD, address)
}

func emitConstants() {
	build.GLOBL("constants", build.RODATA|build.NOPTR)
	for i, bits := range constants {
		build.DATA(8*i, operand.U64(bits))
	}
}

// unary returns the result of an instruction in a new register.
func (set isa) unary(instruction func(...operand.Op), a operand.Op) value {
	v := set.register()
	instruction(a, v)
	return v
}

// binary returns a op b in a new register. Only b may be in memory.
func (set isa) binary(instruction func(...operand.Op), a, b operand.Op) value {
	v := set.register()
	instruction(b, a, v)
	return v
}

func (set isa) load(a operand.Op) value   { return set.unary(build.VMOVUPS, a) }
func (set isa) scalar(a operand.Op) value { return set.unary(build.VBROADCASTSS, a) }
func (set isa) add(a, b operand.Op) value { return set.binary(build.VADDPS, a, b) }
func (set isa) sub(a, b operand.Op) value { return set.binary(build.VSUBPS, a, b) }
func (set isa) mul(a, b operand.Op) value { return set.binary(build.VMULPS, a, b) }

// swap exchanges real and imaginary parts.
func (set isa) swap(a value) value { return set.binary(build.VPERMILPS, a, operand.U8(0xb1)) }

// times returns a (re + i im), or a (re - i im) with conjugate. Both parts of a lane of re and im are alike.
func (set isa) times(a, re, im value, conjugate bool) value {
	v := set.mul(set.swap(a), im)
	if conjugate {
		build.VFMSUBADD231PS(a, re, v)
	} else {
		build.VFMADDSUB231PS(a, re, v)
	}
	return v
}

// addScaled adds a times the float32 in memory to sum.
func (set isa) addScaled(sum, a value, scale operand.Mem) {
	if set.bytes == vector {
		build.VFMADD231PS_BCST(scale, a, sum)
	} else {
		build.VFMADD231PS(set.scalar(scale), a, sum)
	}
}
