package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"snapmri/device"
)

// apply emits the kernel of Map: one loop for each Op.
func (m isa) apply() {
	args := m.function("apply", "span")
	p, q := m.splat(args.field("p")), m.splat(args.field("q"))
	dst, a, b, count, at := args.load("dst"), args.load("a"), args.load("b"), args.length("dst"), GP64()
	XORQ(at, at)
	type operand func() Op
	for op, f := range []func(a, b operand) Op{
		device.Fill:   func(_, _ operand) Op { return p },
		device.Affine: func(a, _ operand) Op { return m.fma(a(), p, q) },
		device.Mix:    func(a, b operand) Op { return m.fma(a(), p, m.op(VMULPS, b(), q)) },
		device.Mul:    func(a, b operand) Op { return m.op(VMULPS, m.op(VMULPS, a(), p), b()) },
		device.Div:    func(a, b operand) Op { return m.op(VDIVPS, m.op(VADDPS, b(), q), m.op(VMULPS, a(), p)) },
		device.Sqrt:   func(a, _ operand) Op { return m.op(VSQRTPS, m.fma(a(), p, q)) },
		device.Log:    func(a, _ operand) Op { return m.log(m.fma(a(), p, q)) },
		device.Exp:    func(a, _ operand) Op { return m.exp(m.fma(a(), p, q)) },
		device.Clamp:  func(a, _ operand) Op { return m.clamp(a(), p, q) },
		device.Inside: func(a, b operand) Op {
			x, zero := b(), m.word(0)
			return m.choose(p, less, x, m.choose(x, less, q, a(), zero), zero)
		},
	} {
		other := newLabel("other")
		CMPL(args.field("op"), U8(op))
		JNE(other)
		m.strips(count, nil, func(mask Op) {
			in := func(base Mem) operand { return func() Op { return m.load(base.Idx(at, 1), mask) } }
			m.store(f(in(Mem{Base: a}), in(Mem{Base: b})), Mem{Base: dst}.Idx(at, 1), mask)
			ADDQ(U8(m.bytes()), at)
		})
		finish()
		mark(other)
	}
	finish()
}

// clamp keeps a NaN in x.
func (m isa) clamp(x, low, high Op) Op { return m.op(VMINPS, m.op(VMAXPS, x, low), high) }

// series returns the sum of coefficient(k) xᵏ for k below terms.
func (m isa) series(x Op, terms int, coefficient func(k float64) float64) Op {
	sum := m.float(coefficient(float64(terms - 1)))
	for k := terms - 2; k >= 0; k-- {
		VFMADD213PS(m.float(coefficient(float64(k))), x, sum)
	}
	return sum
}

// logNormal returns ln x for normal, positive x. It splits off a power of two to leave a factor f within
// √2 of 1, whose logarithm is 2 artanh((f - 1) / (f + 1)).
func (m isa) logNormal(x Op) Op {
	exponent := m.op(VPSRAD, U8(23), m.op(VPSUBD, m.float(math.Sqrt2/2), x))
	f, one := m.op(VPSUBD, m.op(VPSLLD, U8(23), exponent), x), m.float(1)
	s := m.op(VDIVPS, m.op(VADDPS, one, f), m.op(VSUBPS, one, f))
	ratio := m.series(m.op(VMULPS, s, s), 5, func(k float64) float64 { return 2 / (2*k + 1) })
	return m.fma(m.op(VCVTDQ2PS, exponent), m.float(math.Ln2), m.op(VMULPS, s, ratio))
}

func (m isa) log(x Op) Op {
	zero, tiny, infinity := m.word(0), m.float(0x1p-126), m.float(math.Inf(1))
	y := m.logNormal(m.op(VMULPS, x, m.choose(x, less, tiny, m.float(0x1p23), m.float(1))))
	y = m.op(VSUBPS, m.choose(x, less, tiny, m.float(23*math.Ln2), zero), y)
	y = m.choose(x, equal, infinity, infinity, y)
	y = m.choose(x, equal, zero, m.float(math.Inf(-1)), y)
	return m.choose(x, notAtLeast, zero, m.word(0x7FC00000), y)
}

// exp returns 2ⁿ exp(x - n ln 2). It applies 2ⁿ in two halves, which overflow and underflow as exp does.
func (m isa) exp(x Op) Op {
	const ln2High = 0.693359375 // short enough for an exact product with n
	x = m.clamp(x, m.float(-105), m.float(90))
	n := m.op(VCVTPS2DQ, m.op(VMULPS, x, m.float(math.Log2E)))
	whole := m.op(VCVTDQ2PS, n)
	r := m.fma(whole, m.float(ln2High-math.Ln2), m.fma(whole, m.float(-ln2High), x))
	y := m.series(r, 8, func(k float64) float64 { return 1 / math.Gamma(k+1) })
	half := m.op(VPSRAD, U8(1), n)
	for _, power := range []Op{half, m.op(VPSUBD, half, n)} {
		y = m.op(VMULPS, y, m.op(VPADDD, m.op(VPSLLD, U8(23), power), m.float(1)))
	}
	return y
}
