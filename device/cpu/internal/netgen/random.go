package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// normals emits device.Normals for a whole number of groups. Threefry is one long chain of
// dependent steps, so each turn of the loop interleaves two vectors of counters.
func (m isa) normals() {
	args := m.function("normals", "noise")
	dst, count := args.load("dst"), args.length("dst")
	counter := m.op(VPADDD, m.splat(args.field("pair")), m.laneNumbers())
	loop := here("group")
	var a, b [2]Op
	for i := range a {
		a[i], b[i] = m.op(VMOVAPS, counter), m.splat(args.field("image"))
		VPADDD(m.word(uint32(m.lanes)), counter, counter)
	}
	m.threefry(a[:], b[:], args.field("key"))
	for i := range a {
		radius := m.op(VSQRTPS, m.op(VMULPS, m.float(-2), m.logNormal(m.uniform(a[i], 0.5))))
		cos, sin := m.circle(m.uniform(b[i], 0), radius)
		m.storePairs(cos, sin, Mem{Base: dst, Disp: 2 * i * m.bytes()})
	}
	ADDQ(U32(2*len(a)*m.bytes()), dst)
	SUBQ(U8(2*len(a)*m.lanes), count)
	JG(loop)
	finish()
}

// threefry replaces the counters a and b with their blocks under the three words at key.
func (m isa) threefry(a, b []Op, key Mem) {
	inject := func(s int) {
		first := m.splat(key.Offset(4 * (s % 3)))
		second := m.op(VPADDD, m.splat(key.Offset(4*((s+1)%3))), m.word(uint32(s)))
		for i := range a {
			a[i], b[i] = m.op(VPADDD, first, a[i]), m.op(VPADDD, second, b[i])
		}
	}
	inject(0)
	for group := range 5 {
		for _, r := range [2][4]U8{{13, 15, 26, 6}, {17, 29, 16, 24}}[group%2] {
			for i := range a {
				a[i] = m.op(VPADDD, a[i], b[i])
				b[i] = m.op(VXORPS, m.rotate(b[i], r), a[i])
			}
		}
		inject(group + 1)
	}
}

func (m isa) rotate(x Op, by U8) Op {
	if m == avx2 {
		return m.op(VORPS, m.op(VPSLLD, by, x), m.op(VPSRLD, 32-by, x))
	}
	return m.op(VPROLD, by, x)
}

// uniform returns (the top 23 bits + offset) / 2²³, exactly.
func (m isa) uniform(bits Op, offset float64) Op {
	return m.fma(m.op(VCVTDQ2PS, m.op(VPSRLD, U8(9), bits)), m.float(0x1p-23), m.float(offset*0x1p-23))
}

// circle returns the point at the given turns round a circle. Taking off the nearest number of
// half turns leaves at most π/2 for the Taylor series, and flips both signs if that number is odd.
func (m isa) circle(turns, radius Op) (cos, sin Op) {
	twice := m.op(VADDPS, turns, turns)
	halves := m.op(VCVTPS2DQ, twice)
	x := m.op(VSUBPS, m.op(VCVTDQ2PS, halves), twice)
	radius = m.op(VXORPS, m.op(VPSLLD, U8(31), halves), radius)
	square := m.op(VMULPS, x, x)
	taylor := func(first float64) Op {
		return m.series(square, 6, func(k float64) float64 {
			return math.Pow(-1, k) * math.Pow(math.Pi, 2*k+first) / math.Gamma(2*k+first+1)
		})
	}
	return m.op(VMULPS, taylor(0), radius), m.op(VMULPS, m.op(VMULPS, taylor(1), x), radius)
}

// storePairs writes the lanes of even and odd in turn.
func (m isa) storePairs(even, odd Op, to Mem) {
	var halves [2]Op
	if m == avx2 {
		low, high := m.op(VUNPCKLPS, odd, even), m.op(VUNPCKHPS, odd, even)
		for i, selector := range []U8{0x20, 0x31} {
			halves[i] = YMM()
			VPERM2F128(selector, high, low, halves[i])
		}
	} else {
		for i, name := range []string{"lowPairs", "highPairs"} {
			halves[i] = m.load(sequence(name, func(j uint32) uint32 { return uint32(8*i) + j/2 + j%2*16 }), nil)
			VPERMI2PS(odd, even, halves[i])
		}
	}
	m.store(halves[0], to, nil)
	m.store(halves[1], to.Offset(m.bytes()), nil)
}
