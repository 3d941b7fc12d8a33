package graph

import "snapmri/device"

// The inputs of a conv node. Only fusion fills the last three.
const (
	convX = iota
	convWeights
	convGate
	convMask
	convAdd
	convInputs
)

// conv applies a layer's filter, or its transpose.
type conv struct {
	weights                  *Weights
	layer                    int
	transposed, relu, noBias bool
}

func (c conv) node(s device.Shape, x *Node) *Node {
	in := make([]*Node, convInputs)
	in[convX], in[convWeights] = x, c.weights.nodes[c.layer]
	return node(s, c, in...)
}

func (c conv) run(d device.Device, dst device.Tensor, in []device.Tensor) {
	d.Conv(dst, in[convX], device.Conv{
		Filter: c.weights.filter(c.layer, c.transposed), ReLU: c.relu, NoBias: c.noBias,
		Gate: in[convGate], Mask: in[convMask], Add: in[convAdd],
	})
}

func (c conv) tangent(n *Node, i int, d *Node) *Node {
	if i != convX {
		panic("graph: no tangent along the weights")
	}
	c.noBias = true
	return c.node(n.Shape, d)
}

func (c conv) adjoint(n *Node, i int, g *Node) *Node {
	if i == convWeights {
		return node(n.in[i].Shape, convGradient{kind: c.weights.Layers[c.layer].Kind}, n.in[convX], g)
	}
	c.transposed, c.noBias = true, true
	return c.node(n.in[convX].Shape, g)
}

// convGradient is the gradient for a layer's weights. Its inputs are the layer's input and its output's gradient.
type convGradient struct {
	kind device.Kind
	relu bool
}

func (c convGradient) run(d device.Device, dst device.Tensor, in []device.Tensor) {
	d.ConvGradient(dst, in[0], in[1], c.kind, c.relu)
}
