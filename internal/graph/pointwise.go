package graph

import (
	"math"

	"snapmri/device"
)

// pointwise is an elementwise function whose operands broadcast.
type pointwise device.Func

func (f pointwise) run(d device.Device, dst device.Tensor, in []device.Tensor) {
	d.Map(dst, device.Func(f), in[0], in[1])
}

// span returns the shape that the nodes broadcast to.
func span(nodes ...*Node) device.Shape {
	var s device.Shape
	for _, n := range nodes {
		if n != nil {
			s = device.Shape{N: max(s.N, n.N), H: max(s.H, n.H), W: max(s.W, n.W), C: max(s.C, n.C)}
		}
	}
	return s
}

func apply(op device.Op, p, q float32, a, b *Node) *Node {
	return node(span(a, b), pointwise{Op: op, P: p, Q: q}, a, b)
}

// Affine is p x + q.
func Affine(p float32, x *Node, q float32) *Node { return apply(device.Affine, p, q, x, nil) }

// Scale is p x.
func Scale(p float32, x *Node) *Node {
	if p == 1 {
		return x
	}
	return Affine(p, x, 0)
}

// Mix is p a + q b.
func Mix(p float32, a *Node, q float32, b *Node) *Node { return apply(device.Mix, p, q, a, b) }

// Add is a + b, where nil stands for zero.
func Add(a, b *Node) *Node {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return Mix(1, a, 1, b)
}

// Sub is a - b.
func Sub(a, b *Node) *Node { return Mix(1, a, -1, b) }

// Mul is a b.
func Mul(a, b *Node) *Node { return apply(device.Mul, 1, 0, a, b) }

// Square is x².
func Square(x *Node) *Node { return Mul(x, x) }

// Div is a / b.
func Div(a, b *Node) *Node { return apply(device.Div, 1, 0, a, b) }

// Sqrt is √(x + offset).
func Sqrt(x *Node, offset float32) *Node { return apply(device.Sqrt, 1, offset, x, nil) }

// Log is ln(p x + q).
func Log(p float32, x *Node, q float32) *Node { return apply(device.Log, p, q, x, nil) }

// Exp is exp(p x).
func Exp(p float32, x *Node) *Node { return apply(device.Exp, p, 0, x, nil) }

// Clamp limits x to [low, high].
func Clamp(x *Node, low, high float32) *Node { return apply(device.Clamp, low, high, x, nil) }

// ReLU is max(x, 0).
func ReLU(x *Node) *Node { return Clamp(x, 0, math.MaxFloat32) }

// Max is the larger of a and b.
func Max(a, b *Node) *Node { return Add(b, ReLU(Sub(a, b))) }

// Spread repeats x to fill s.
func Spread(x *Node, s device.Shape) *Node {
	if x.Shape == s {
		return x
	}
	return node(s, pointwise{Op: device.Affine, P: 1}, x, nil)
}

// times returns v times the partial derivative of n in its input i, which is the rule in both directions.
func (f pointwise) times(n *Node, i int, v *Node) *Node {
	a, b := n.in[0], n.in[1]
	switch f.Op {
	case device.Affine, device.Mix:
		return Scale([2]float32{f.P, f.Q}[i], v)
	case device.Mul:
		return apply(device.Mul, f.P, 0, v, n.in[1-i])
	case device.Div:
		if i == 0 {
			return apply(device.Div, f.P, f.Q, v, b)
		}
		return apply(device.Div, -1, f.Q, Mul(v, n), b)
	case device.Sqrt:
		return apply(device.Div, f.P/2, 0, v, n)
	case device.Log:
		return apply(device.Div, 1, f.Q/f.P, v, a)
	case device.Exp:
		return apply(device.Mul, f.P, 0, v, n)
	case device.Clamp:
		return apply(device.Inside, f.P, f.Q, v, a)
	}
	panic("graph: no second derivatives")
}

func (f pointwise) tangent(n *Node, i int, d *Node) *Node { return f.times(n, i, d) }

func (f pointwise) adjoint(n *Node, i int, g *Node) *Node {
	return Sum(f.times(n, i, g), n.in[i].Shape)
}
