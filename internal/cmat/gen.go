//go:build ignore

// Gen writes the kernels: all for AVX2, and the product for AVX-512 too. A vector holds complex
// numbers, real and imaginary parts side by side.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const vectorBytes = 32 // of AVX2

func main() {
	ConstraintExpr("amd64")
	for _, rows := range []int{1, 3} {
		mulTile(rows, 8, YMM)
		mulTile(rows, 16, ZMM)
	}
	combine()
	dotColumns()
	scaleColumns("scaleColumns", false)
	scaleColumns("addColumns", true)
	Generate()
}

func load(name string) reg.Register { return Load(Param(name), GP64()) }

// stride loads a count of complex numbers as bytes.
func stride(name string) reg.Register {
	r := load(name)
	SHLQ(Imm(3), r)
	return r
}

func zero(v reg.Register) reg.Register {
	VXORPS(v, v, v)
	return v
}

// swap exchanges real and imaginary parts.
func swap(dst, src reg.Register) { VPERMILPS(Imm(0xb1), src, dst) }

// repeat runs body until count, which goes down by step, reaches zero.
func repeat(label string, count reg.Register, step uint64, body func()) {
	Label(label)
	body()
	SUBQ(Imm(step), count)
	JNZ(LabelRef(label))
}

// mulTile sets rows by cols elements of m = a b, where two vectors hold cols.
func mulTile(rows, cols int, vector func() reg.VecVirtual) {
	TEXT(fmt.Sprintf("mul%dx%d", rows, cols), NOSPLIT, "func(m, a, b *complex64, strideM, strideA, strideB, depth int)")
	Pragma("noescape")
	m, a, b := load("m"), load("a"), load("b")
	strideM, strideA, strideB := stride("strideM"), stride("strideA"), stride("strideB")
	sums := make([][2][2]reg.Register, rows) // row, part of a, vector of b
	for i := range sums {
		sums[i] = [2][2]reg.Register{{zero(vector()), zero(vector())}, {zero(vector()), zero(vector())}}
	}
	repeat("depth", load("depth"), 1, func() {
		right := [2]reg.Register{vector(), vector()}
		for v := range right {
			VMOVUPS(Mem{Base: b, Disp: 4 * cols * v}, right[v])
		}
		for i := range rows {
			for part := range 2 {
				at, left := Mem{Base: a, Disp: 4 * part}, vector()
				if i > 0 {
					at = at.Idx(strideA, uint8(i))
				}
				VBROADCASTSS(at, left)
				for v := range right {
					VFMADD231PS(left, right[v], sums[i][part][v])
				}
			}
		}
		ADDQ(Imm(8), a)
		ADDQ(strideB, b)
	})
	one := vector()
	VBROADCASTSS(ConstData(fmt.Sprintf("one%dx%d", rows, cols), F32(1)), one)
	for i := range rows {
		for v := range 2 {
			re, im := sums[i][0][v], sums[i][1][v]
			swap(im, im)
			VFMADDSUB213PS(im, one, re)
			VMOVUPS(re, Mem{Base: m, Disp: 4 * cols * v})
		}
		ADDQ(strideM, m)
	}
	VZEROUPPER()
	RET()
}

// combine sets a = fa a + fb b.
func combine() {
	TEXT("combine", NOSPLIT, "func(a, b *complex64, fa, fb float32, count int)")
	Pragma("noescape")
	a, b, f, g := load("a"), load("b"), YMM(), YMM()
	VBROADCASTSS(Load(Param("fa"), XMM()), f)
	VBROADCASTSS(Load(Param("fb"), XMM()), g)
	repeat("count", load("count"), 4, func() {
		x := YMM()
		VMULPS(Mem{Base: a}, f, x)
		VFMADD231PS(Mem{Base: b}, g, x)
		VMOVUPS(x, Mem{Base: a})
		ADDQ(Imm(vectorBytes), a)
		ADDQ(Imm(vectorBytes), b)
	})
	VZEROUPPER()
	RET()
}

// columns emits a function that walks down a and b, one vector of columns at a time. For each,
// column gets the place in v and a function that runs its argument on every row.
func columns(name string, column func(v Mem, eachRow func(func(a, b Mem)))) {
	TEXT(name, NOSPLIT, "func(v, a, b *complex64, strideA, strideB, rows, cols int)")
	Pragma("noescape")
	v, a, b := load("v"), load("a"), load("b")
	strideA, strideB := stride("strideA"), stride("strideB")
	repeat("cols", load("cols"), 4, func() {
		column(Mem{Base: v}, func(row func(a, b Mem)) {
			atA, atB := GP64(), GP64()
			MOVQ(a, atA)
			MOVQ(b, atB)
			repeat("rows", load("rows"), 1, func() {
				row(Mem{Base: atA}, Mem{Base: atB})
				ADDQ(strideA, atA)
				ADDQ(strideB, atB)
			})
		})
		for _, pointer := range []reg.Register{v, a, b} {
			ADDQ(Imm(vectorBytes), pointer)
		}
	})
	VZEROUPPER()
	RET()
}

// parts loads a vector's real parts and its imaginary parts, each one twice.
func parts(at Mem) (re, im reg.Register) {
	re, im = YMM(), YMM()
	VMOVSLDUP(at, re)
	VMOVSHDUP(at, im)
	return re, im
}

// dotColumns sets v to the sum down the rows of conj(a) b.
func dotColumns() {
	columns("dotColumns", func(v Mem, eachRow func(func(a, b Mem))) {
		byRe, byIm := zero(YMM()), zero(YMM())
		eachRow(func(a, b Mem) {
			re, im := parts(a)
			VFMADD231PS(b, re, byRe)
			VFNMADD231PS(b, im, byIm)
		})
		swap(byIm, byIm)
		VADDSUBPS(byIm, byRe, byRe)
		VMOVUPS(byRe, v)
	})
}

// scaleColumns sets each row of a to b v, or adds that to it.
func scaleColumns(name string, add bool) {
	columns(name, func(v Mem, eachRow func(func(a, b Mem))) {
		re, im := parts(v)
		eachRow(func(a, b Mem) {
			x, cross := YMM(), YMM()
			VMOVUPS(b, x)
			swap(cross, x)
			VMULPS(im, cross, cross)
			VFMADDSUB213PS(cross, re, x)
			if add {
				VADDPS(a, x, x)
			}
			VMOVUPS(x, a)
		})
	})
}
