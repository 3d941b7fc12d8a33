package graph

import (
	"maps"
	"slices"
)

// Tangent returns the forward-mode product: the change in out when each key of along changes by its value.
// It is nil if out depends on none of them.
func Tangent(out *Node, along map[*Node]*Node) *Node {
	change := maps.Clone(along)
	for _, n := range ancestors(out) {
		rules, ok := n.op.(differentiable)
		if !ok || along[n] != nil {
			continue
		}
		var total *Node
		for i, x := range n.in {
			if d := change[x]; d != nil {
				total = Add(total, rules.tangent(n, i, d))
			}
		}
		if total != nil {
			change[n] = Spread(total, n.Shape)
		}
	}
	return change[out]
}

// Gradient returns the gradient of the scalar loss for each of the leaves, or nil where it depends on none.
func Gradient(loss *Node, leaves ...*Node) []*Node {
	all, wanted := ancestors(loss), map[*Node]bool{}
	for _, n := range leaves {
		wanted[n] = true
	}
	for _, n := range all {
		if _, ok := n.op.(differentiable); ok && slices.ContainsFunc(n.in, func(x *Node) bool { return wanted[x] }) {
			wanted[n] = true
		}
	}
	gradient := map[*Node]*Node{loss: Scalar(1)}
	for _, n := range slices.Backward(all) {
		rules, ok := n.op.(differentiable)
		if !ok || gradient[n] == nil {
			continue
		}
		for i, x := range n.in {
			if wanted[x] {
				gradient[x] = Add(gradient[x], rules.adjoint(n, i, gradient[n]))
			}
		}
	}
	result := make([]*Node, len(leaves))
	for i, n := range leaves {
		result[i] = gradient[n]
	}
	return result
}
