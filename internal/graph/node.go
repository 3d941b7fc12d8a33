// Package graph describes a computation on tensors once, for any device.
//
// Functions such as Add and Weights.Conv build nodes. Tangent and Gradient build further nodes that hold
// derivatives. Compile turns the nodes into a Program: it drops what is unused, fuses the steps around each
// convolution, and hoists what does not change between runs.
package graph

import (
	"cmp"
	"slices"
	"sync/atomic"

	"snapmri/device"
)

// Node is a tensor that is yet to be computed. Nodes never change.
type Node struct {
	device.Shape
	op      operation
	in      []*Node
	order   int64 // a node is made after its inputs, so this sorts them for running
	varying bool  // whether it depends on a Variable
}

// operation computes a node from its inputs.
type operation interface {
	run(d device.Device, dst device.Tensor, in []device.Tensor)
}

// differentiable is an operation with rules for derivatives. Any other is treated as constant.
type differentiable interface {
	// tangent returns the change in n caused by the change d in its input i.
	tangent(n *Node, i int, d *Node) *Node
	// adjoint returns the gradient for input i, given the gradient g for n.
	adjoint(n *Node, i int, g *Node) *Node
}

var made atomic.Int64

func node(s device.Shape, op operation, in ...*Node) *Node {
	n := &Node{Shape: s, op: op, in: in, order: made.Add(1)}
	n.varying = slices.ContainsFunc(in, func(x *Node) bool { return x != nil && x.varying })
	return n
}

// ancestors returns the roots and all that they depend on, inputs first.
func ancestors(roots ...*Node) []*Node {
	var all []*Node
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if n == nil || seen[n] {
			return
		}
		seen[n] = true
		all = append(all, n)
		for _, x := range n.in {
			visit(x)
		}
	}
	for _, n := range roots {
		visit(n)
	}
	slices.SortFunc(all, func(a, b *Node) int { return cmp.Compare(a.order, b.order) })
	return all
}

// leaf is a tensor that the caller owns.
type leaf struct{ tensor *device.Tensor }

func (leaf) run(device.Device, device.Tensor, []device.Tensor) {}

// Const is a tensor that stays the same for the life of a Program.
func Const(t device.Tensor) *Node { return node(t.Shape, leaf{&t}) }

// Variable is whatever *t holds at each run. Its shape may not change.
func Variable(t *device.Tensor) *Node {
	n := node(t.Shape, leaf{t})
	n.varying = true
	return n
}

// Kernel computes dst from in, where a nil input gives an absent tensor.
type Kernel func(d device.Device, dst device.Tensor, in []device.Tensor)

func (k Kernel) run(d device.Device, dst device.Tensor, in []device.Tensor) { k(d, dst, in) }

// Opaque is the result of any kernel. Derivatives do not pass through it.
func Opaque(s device.Shape, k Kernel, in ...*Node) *Node { return node(s, k, in...) }

// Values is a constant given on the host.
func Values(s device.Shape, values ...float32) *Node {
	return Opaque(s, func(d device.Device, dst device.Tensor, _ []device.Tensor) { d.Upload(dst, values) })
}

// Scalar is a constant that broadcasts to any shape.
func Scalar(value float32) *Node { return Values(device.Shape{N: 1, H: 1, W: 1, C: 1}, value) }

// Random holds unit normals, as device.Device.Random makes them.
func Random(s device.Shape, key uint64, first int) *Node {
	return Opaque(s, func(d device.Device, dst device.Tensor, _ []device.Tensor) { d.Random(dst, key, uint32(first)) })
}

// Blur is the mean over the pixels within radius. Derivatives do not pass through it.
func Blur(x *Node, radius int) *Node {
	return Opaque(x.Shape, func(d device.Device, dst device.Tensor, in []device.Tensor) { d.Blur(dst, in[0], radius) }, x)
}

// symmetric is a kernel that is affine in its first input, with a self-adjoint linear part.
type symmetric struct {
	Kernel
	linear func(*Node) *Node
}

// Symmetric is the result of a kernel that is affine in in[0]. linear applies its linear part, which must be
// self-adjoint. The other inputs are treated as constant.
func Symmetric(k Kernel, linear func(*Node) *Node, in ...*Node) *Node {
	return node(in[0].Shape, symmetric{k, linear}, in...)
}

func (s symmetric) tangent(_ *Node, i int, d *Node) *Node {
	if i > 0 {
		return nil
	}
	return s.linear(d)
}

func (s symmetric) adjoint(n *Node, i int, g *Node) *Node { return s.tangent(n, i, g) }

// alias passes its input on unchanged. Compile removes it.
type alias struct{}

func (alias) run(device.Device, device.Tensor, []device.Tensor) {}

// Detach is x, treated as constant by Tangent and Gradient.
func Detach(x *Node) *Node { return node(x.Shape, alias{}, x) }
