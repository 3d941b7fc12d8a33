package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// costs lists the radices, each with its lanes.Butterfly Cost as measured on Zen 5 with AVX-512.
// With AVX2, every kernel takes about twice as long.
var costs = map[int]float64{
	1: 2.4, 2: 2.3, 3: 2.9, 4: 2.6, 5: 3.8, 6: 3.1, 7: 4.0, 8: 3.4, 9: 4.7, 10: 3.9,
	12: 3.6, 14: 4.3, 15: 4.6, 16: 4.1, 18: 4.9, 20: 4.1, 24: 4.2, 32: 5.1,
}

// factors splits the radices that take two stages.
var factors = map[int][2]int{
	6: {2, 3}, 8: {2, 4}, 9: {3, 3}, 10: {2, 5}, 12: {3, 4}, 14: {2, 7}, 15: {3, 5}, 16: {4, 4},
	18: {2, 9}, 20: {4, 5}, 24: {3, 8}, 32: {4, 8},
}

// codelet emits a transform whose exponent has the given sign.
type codelet struct {
	isa
	sign float64
	turn value // multiplies a swapped value into sign·i times the value
}

// A source emits the code that fetches point j, and a sink the code that disposes of some results.
type (
	source func(j int) value
	sink   func(indices []int, values []value)
)

func (set isa) butterfly(radix int, adjoint bool) string {
	name := set.function(fmt.Sprint("radix", radix), adjoint, "func(dst, src, weights []Vector, blocks, stride int, add bool)")
	dst, src, weights := pointer("dst"), pointer("src"), pointer("weights")
	blocks, stride := integer("blocks"), integer("stride")
	add := build.Load(build.Param("add"), build.GP8())
	build.SHLQ(operand.U8(6), stride)
	step := copyOf(operand.U32(0))
	build.CMPQ(blocks, operand.U8(1))
	build.CMOVQEQ(copyOf(operand.U32(radix*vector)), step)

	c := codelet{isa: set, sign: -1}
	if adjoint {
		c.sign = 1
	}
	c.turn = set.constant(-c.sign, c.sign)
	var spill reg.Register
	if radix > set.held {
		spill = build.GP64()
		build.LEAQ(build.AllocLocal((radix+1)*set.bytes).Offset(set.bytes), spill)
		build.ANDQ(operand.I32(-set.bytes), spill)
	}
	point := func(base reg.Register, j int) operand.Mem {
		switch j {
		case 0:
			return at(base, 0)
		case 1, 2, 4, 8:
			return at(base, 0).Idx(stride, uint8(j))
		}
		offset := build.GP64()
		build.IMUL3Q(operand.U8(j), stride, offset)
		return at(base, 0).Idx(offset, 1)
	}
	weigh := func(v value, j int) value {
		w := at(weights, j*vector)
		if !adjoint { // which follows Forward, and finds them in cache
			build.PREFETCHT0(w.Offset(2 * radix * vector))
		}
		return set.times(v, set.unary(build.VMOVSLDUP, w), set.unary(build.VMOVSHDUP, w), adjoint)
	}
	in := func(j int) value {
		v := set.load(point(src, j))
		if !adjoint {
			v = weigh(v, j)
		}
		return v
	}
	out := func(indices []int, values []value) {
		if adjoint {
			for i, k := range indices {
				values[i] = weigh(values[i], k)
			}
		}
		build.TESTB(add, add)
		when(func() {
			for i, k := range indices {
				build.VADDPS(point(dst, k), values[i], values[i])
			}
		})
		for i, k := range indices {
			build.VMOVUPS(values[i], point(dst, k))
		}
	}
	repeat(blocks, func() {
		repeat(integer("stride"), func() {
			set.parts(func() { c.transform(radix, in, out, spill) }, dst, src, weights)
			advance(dst, vector)
			advance(src, vector)
			build.ADDQ(step, weights)
		})
		rest := build.GP64()
		build.IMUL3Q(operand.U8(radix-1), stride, rest)
		build.ADDQ(rest, dst)
		build.ADDQ(rest, src)
		advance(weights, radix*vector)
	})
	finish()
	return name
}

// transform fetches all n points before it disposes of any result. Between two stages the values wait
// in registers, or at spill unless that is nil.
func (c codelet) transform(n int, in source, out sink, spill reg.Register) {
	split, composite := factors[n]
	if !composite {
		indices, values := make([]int, n), make([]value, n)
		for j := range n {
			indices[j], values[j] = j, in(j)
		}
		out(indices, c.short(values))
		return
	}
	// Point q a + b goes through a transform of length p over a, then one of length q over b.
	// Coprime lengths need no twiddles between them if the points are renumbered (Good and Thomas).
	p, q := split[0], split[1]
	coprime := q%p != 0
	input := func(a, b int) int { return q*a + b }
	output := func(ka, kb int) int { return ka + p*kb }
	if coprime {
		input = func(a, b int) int { return (q*a + p*b) % n }
		output = func(ka, kb int) int {
			for kb%p != ka {
				kb += q
			}
			return kb
		}
	}
	held := make([]value, n)
	for b := range q {
		c.transform(p, func(a int) value { return in(input(a, b)) }, func(indices []int, values []value) {
			for i, ka := range indices {
				held[q*ka+b] = values[i]
				if !coprime {
					held[q*ka+b] = c.twiddle(values[i], ka*b, n)
				}
				if spill != nil {
					build.VMOVUPS(held[q*ka+b], at(spill, (q*ka+b)*c.bytes))
				}
			}
		}, nil)
	}
	for ka := range p {
		c.transform(q, func(b int) value {
			if spill != nil {
				return c.load(at(spill, (q*ka+b)*c.bytes))
			}
			return held[q*ka+b]
		}, func(indices []int, values []value) {
			for i, kb := range indices {
				indices[i] = output(ka, kb)
			}
			out(indices, values)
		}, nil)
	}
}

// twiddle returns v exp(sign 2πi k/n).
func (c codelet) twiddle(v value, k, n int) value {
	switch 4 * k {
	case 0:
		return v
	case n:
		return c.mul(c.swap(v), c.turn)
	}
	sin, cos := math.Sincos(c.sign * 2 * math.Pi * float64(k) / float64(n))
	return c.times(v, c.constant(cos, cos), c.constant(sin, sin), false)
}

// cross returns a + sign·i b and a - sign·i b. It uses a up.
func (c codelet) cross(a, b value) (value, value) {
	swapped := c.swap(b)
	plus := c.load(a)
	build.VFMADD231PS(swapped, c.turn, plus)
	build.VFNMADD231PS(swapped, c.turn, a)
	return plus, a
}

// short transforms 2, 4 or an odd number of values.
func (c codelet) short(x []value) []value {
	n := len(x)
	y := make([]value, n)
	switch n {
	case 2:
		return []value{c.add(x[0], x[1]), c.sub(x[0], x[1])}
	case 4:
		even, odd := c.short([]value{x[0], x[2]}), c.short([]value{x[1], x[3]})
		y[0], y[2] = c.add(even[0], odd[0]), c.sub(even[0], odd[0])
		y[1], y[3] = c.cross(even[1], odd[1])
		return y
	}
	pairs := make([][]value, n/2+1)
	y[0] = x[0]
	for j := 1; j <= n/2; j++ {
		pairs[j] = c.short([]value{x[j], x[n-j]})
		y[0] = c.add(y[0], pairs[j][0])
	}
	for k := 1; k <= n/2; k++ {
		even, odd := c.load(x[0]), value(nil)
		for j := 1; j <= n/2; j++ {
			sin, cos := math.Sincos(2 * math.Pi * float64(j*k%n) / float64(n))
			build.VFMADD231PS(pairs[j][0], c.constant(cos, cos), even)
			if j == 1 {
				odd = c.mul(pairs[j][1], c.constant(sin, sin))
			} else {
				build.VFMADD231PS(pairs[j][1], c.constant(sin, sin), odd)
			}
		}
		y[k], y[n-k] = c.cross(even, odd)
	}
	return y
}
