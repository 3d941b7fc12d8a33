package main

import (
	"log"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// addressOf returns the address of a Vector that is passed by value.
func addressOf(v gotypes.Component) reg.Register {
	first, err := v.Index(0).Real().Resolve()
	if err != nil {
		log.Fatal(err)
	}
	r := build.GP64()
	build.LEAQ(first.Addr, r)
	return r
}

func (set isa) mix() string {
	name := set.function("mix", false, "func(dst, a, b, c []Vector, scale Vector) (dot Vector)")
	dst, a, b, c := pointer("dst"), pointer("a"), pointer("b"), pointer("c")
	scale, dot := addressOf(build.Param("scale")), addressOf(build.Return("dot"))
	// Register i takes bytes i*set.bytes on of four Vectors. Separate sums hide the latency of adding.
	parts := vector / set.bytes
	scales, sums := make([]value, parts), make([]value, 4*parts)
	for i := range scales {
		scales[i] = set.load(at(scale, i*set.bytes))
	}
	for i := range sums {
		sums[i] = set.constant(0, 0)
	}
	fours := build.Load(build.Param("dst").Len(), build.GP64())
	rest := copyOf(fours)
	build.SHRQ(operand.U8(2), fours)
	build.ANDQ(operand.U8(3), rest)
	loop := func(count reg.Register, vectors int) {
		repeat(count, func() {
			for i := range vectors * parts {
				v := set.load(at(a, i*set.bytes))
				build.VFMADD231PS(at(b, i*set.bytes), scales[i%parts], v)
				build.VMOVUPS(v, at(dst, i*set.bytes))
				build.VFMADD231PS(at(c, i*set.bytes), v, sums[i])
			}
			for _, p := range []reg.Register{dst, a, b, c} {
				advance(p, vectors*vector)
			}
		})
	}
	loop(fours, 4)
	loop(rest, 1)
	for i := range parts {
		total := set.add(set.add(sums[i], sums[parts+i]), set.add(sums[2*parts+i], sums[3*parts+i]))
		build.VMOVUPS(total, at(dot, i*set.bytes))
	}
	finish()
	return name
}

// tiles is bound by memory, so AVX2 serves both instruction sets.
func tiles() {
	build.TEXT("tilesAVX2", 0, "func(dst, src []complex64, dstRow, srcRow, dstStep, srcStep, count int)")
	dst, src := pointer("dst"), pointer("src")
	bytes := func(name string) reg.Register {
		r := integer(name)
		build.SHLQ(operand.U8(3), r)
		return r
	}
	dstRow, srcRow, dstStep, srcStep := bytes("dstRow"), bytes("srcRow"), bytes("dstStep"), bytes("srcStep")
	repeat(integer("count"), func() {
		out := copyOf(dst)
		// Two columns of src at a time become two rows of dst.
		for x := 0; x < 8; x += 2 {
			in := copyOf(src)
			for y := 0; y < 8; y += 4 {
				rows := [2]value{build.YMM(), build.YMM()}
				for _, r := range rows {
					build.VBROADCASTF128(at(in, 8*x), r)
					build.VINSERTF128(operand.U8(1), at(in, 8*x).Idx(srcRow, 2), r, r)
					build.ADDQ(srcRow, in)
				}
				build.LEAQ(at(in, 0).Idx(srcRow, 2), in)
				first, second := build.YMM(), build.YMM()
				build.VUNPCKLPD(rows[1], rows[0], first)
				build.VUNPCKHPD(rows[1], rows[0], second)
				build.VMOVUPS(first, at(out, 8*y))
				build.VMOVUPS(second, at(out, 8*y).Idx(dstRow, 1))
			}
			build.LEAQ(at(out, 0).Idx(dstRow, 2), out)
		}
		build.ADDQ(dstStep, dst)
		build.ADDQ(srcStep, src)
	})
	finish()
}
