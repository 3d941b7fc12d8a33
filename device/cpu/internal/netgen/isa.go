package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// isa hides the differences between the instruction sets. Methods that return a vector make a new one.
type isa struct {
	name         string
	lanes        int
	accumulators int // registers that a tile may fill
}

var (
	avx2   = isa{"AVX2", 8, 12}
	avx512 = isa{"AVX512", 16, 24}
	bf16   = isa{"BF16", 16, 24}
)

func (m isa) bytes() int { return 4 * m.lanes }

func (m isa) registers() int { return 2 * m.lanes }

func (m isa) vector() VecVirtual {
	if m == avx2 {
		return YMM()
	}
	return ZMM()
}

// arguments is the one parameter of every kernel: a pointer to a struct, whose layout go_asm.h gives.
type arguments struct {
	kind string
	base Register
}

func (m isa) function(name, kind string) arguments {
	TEXT(name+m.name, NOSPLIT, "func(args *byte)")
	return arguments{kind, Load(Param("args"), GP64())}
}

func (a arguments) field(name string) Mem {
	return Mem{Symbol: Symbol{Name: a.kind + "_" + name}, Base: a.base}
}

// load returns an integer field, or the address of a slice's first element.
func (a arguments) load(name string) GPVirtual { return clone(a.field(name)) }

// length returns the length of a slice.
func (a arguments) length(name string) GPVirtual { return clone(a.field(name).Offset(8)) }

// stride returns, in bytes, a field that counts values.
func (a arguments) stride(name string) GPVirtual {
	r := a.load(name)
	SHLQ(U8(2), r)
	return r
}

func clone(from Op) GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

func finish() {
	VZEROUPPER()
	RET()
}

var labels int

func newLabel(name string) LabelRef {
	labels++
	return LabelRef(fmt.Sprint(name, labels))
}

func mark(l LabelRef) { Label(string(l)) }

// here marks the next instruction with a new label.
func here(name string) LabelRef {
	l := newLabel(name)
	mark(l)
	return l
}

// branch emits no if the conditional jump is taken, and yes otherwise.
func branch(jump func(Op), yes, no func()) {
	other, end := newLabel("else"), newLabel("end")
	jump(other)
	yes()
	JMP(end)
	mark(other)
	no()
	mark(end)
}

// strips calls body for each vector in a run of count values, with a mask for a last, partial one.
func (m isa) strips(count GPVirtual, common []int, body func(mask Op)) {
	tail, end := newLabel("tail"), newLabel("end")
	SUBQ(U8(m.lanes), count)
	JL(tail)
	whole := here("whole")
	body(nil)
	SUBQ(U8(m.lanes), count)
	JGE(whole)
	mark(tail)
	ADDQ(U8(m.lanes), count)
	JLE(end)
	m.partial(count, common, body)
	mark(end)
}

// prefix is a mask of 1, 2 or 4 lanes. It takes plain narrow moves, which, unlike masked ones,
// do not straddle cache lines or wait for stores to their neighbours.
type prefix struct{ U8 }

var prefixMoves = map[U8]string{1: "VMOVSS", 2: "VMOVSD", 4: "VMOVUPS"}

// partial emits body for the first count lanes, with versions of its own for the common counts.
func (m isa) partial(count GPVirtual, common []int, body func(mask Op)) {
	if len(common) == 0 {
		body(m.mask(count))
		return
	}
	var mask Op
	if common[0] < m.lanes {
		mask = prefix{U8(common[0])}
	}
	CMPQ(count, U8(common[0]))
	branch(JNE, func() { body(mask) }, func() { m.partial(count, common[1:], body) })
}

var tables = map[string]Mem{}

// table returns the address of read-only words.
func table(name string, words ...uint32) Mem {
	if _, ok := tables[name]; !ok {
		tables[name] = GLOBL(name, RODATA|NOPTR)
		for i, w := range words {
			DATA(4*i, U32(w))
		}
	}
	return tables[name]
}

// sequence returns the address of 16 words f(0), f(1) and so on.
func sequence(name string, f func(i uint32) uint32) Mem {
	words := make([]uint32, 16)
	for i := range words {
		words[i] = f(uint32(i))
	}
	return table(name, words...)
}

func (m isa) laneNumbers() Op {
	return m.load(sequence("lanes", func(i uint32) uint32 { return i }), nil)
}

// op applies an instruction to operands in Go's order, which is the reverse of Intel's.
func (m isa) op(instruction func(...Op), operands ...Op) VecVirtual {
	v := m.vector()
	instruction(append(operands, v)...)
	return v
}

func (m isa) splat(from Op) VecVirtual   { return m.op(VBROADCASTSS, from) }
func (m isa) word(w uint32) VecVirtual   { return m.splat(table(fmt.Sprintf("x%08x", w), w)) }
func (m isa) float(f float64) VecVirtual { return m.word(math.Float32bits(float32(f))) }

// fma returns a b + c.
func (m isa) fma(a, b, c Op) VecVirtual {
	v := m.op(VMOVAPS, c)
	VFMADD231PS(a, b, v)
	return v
}

func (m isa) predicate() Op {
	if m == avx2 {
		return YMM()
	}
	return K()
}

// mask selects the first count lanes.
func (m isa) mask(count GPVirtual) Op {
	x, mask := XMM(), m.predicate()
	VMOVQ(count, x)
	VPCMPGTD(m.laneNumbers(), m.op(VPBROADCASTD, x), mask)
	return mask
}

// The relations of VCMPPS. Only notAtLeast holds for a NaN.
const (
	equal      U8 = 0x00
	less       U8 = 0x11
	notAtLeast U8 = 0x19
)

// choose returns yes in the lanes where a stands in the relation to b, and no in the others.
func (m isa) choose(a Op, relation U8, b, yes, no Op) VecVirtual {
	mask, v := m.predicate(), m.vector()
	VCMPPS(relation, b, a, mask)
	if m == avx2 {
		VBLENDVPS(mask, yes, no, v)
	} else {
		VMOVAPS(no, v)
		VMOVAPS(yes, mask, v)
	}
	return v
}

// load reads the lanes in mask, or all if it is nil. The others become zero.
func (m isa) load(from Mem, mask Op) VecVirtual {
	v := m.vector()
	switch p, narrow := mask.(prefix); {
	case narrow: // avo does not know that this clears the rest of the register
		Instruction(&ir.Instruction{
			Opcode: prefixMoves[p.U8], Operands: []Op{from, v.AsX()}, Inputs: []Op{from}, Outputs: []Op{v},
		})
	case mask == nil:
		VMOVUPS(from, v)
	case m == avx2:
		VMASKMOVPS(from, mask, v)
	default:
		VMOVUPS_Z(from, mask, v)
	}
	return v
}

// store writes the lanes in mask, or all if it is nil.
func (m isa) store(v Op, to Mem, mask Op) {
	switch p, narrow := mask.(prefix); {
	case narrow:
		operands := []Op{v.(Vec).AsX(), to}
		Instruction(&ir.Instruction{Opcode: prefixMoves[p.U8], Operands: operands, Inputs: operands})
	case mask == nil:
		VMOVUPS(v, to)
	case m == avx2:
		VMASKMOVPS(v, mask, to)
	default:
		VMOVUPS(v, mask, to)
	}
}
