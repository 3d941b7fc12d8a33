package graph

import "snapmri/device"

type sum struct{}

// Sum adds up x over the axes along which s is smaller.
func Sum(x *Node, s device.Shape) *Node {
	if x.Shape == s {
		return x
	}
	return node(s, sum{}, x)
}

// Mean averages x over the axes along which s is smaller.
func Mean(x *Node, s device.Shape) *Node { return Scale(float32(s.Len())/float32(x.Len()), Sum(x, s)) }

// Total is the shape of one value.
var Total = device.Shape{N: 1, H: 1, W: 1, C: 1}

// PerImage is the shape of one value for each image of n.
func (n *Node) PerImage() device.Shape { return device.Shape{N: n.N, H: 1, W: 1, C: 1} }

// PerPixel is the shape of one value for each pixel of n.
func (n *Node) PerPixel() device.Shape { return device.Shape{N: n.N, H: n.H, W: n.W, C: 1} }

func (sum) run(d device.Device, dst device.Tensor, in []device.Tensor) { d.Sum(dst, in[0]) }
func (sum) tangent(n *Node, _ int, d *Node) *Node                      { return Sum(d, n.Shape) }
func (sum) adjoint(n *Node, _ int, g *Node) *Node                      { return Spread(g, n.in[0].Shape) }

type join struct{}

// Join stacks the channels of parts, which broadcast along the other axes.
func Join(parts ...*Node) *Node {
	s := span(parts...)
	s.C = channels(parts)
	return node(s, join{}, parts...)
}

func channels(parts []*Node) (total int) {
	for _, part := range parts {
		total += part.C
	}
	return total
}

// embed returns x at channel from of total channels, with zeros around it.
func embed(x *Node, from, total int) *Node {
	zeros := func(count int) *Node {
		return node(device.Shape{N: 1, H: 1, W: 1, C: count}, pointwise{Op: device.Fill}, nil, nil)
	}
	parts := []*Node{x}
	if from > 0 {
		parts = []*Node{zeros(from), x}
	}
	if after := total - from - x.C; after > 0 {
		parts = append(parts, zeros(after))
	}
	return Join(parts...)
}

func (join) run(d device.Device, dst device.Tensor, in []device.Tensor) { d.Join(dst, in) }
func (join) tangent(n *Node, i int, d *Node) *Node                      { return embed(d, channels(n.in[:i]), n.C) }
func (join) adjoint(n *Node, i int, g *Node) *Node {
	return Sum(Pick(g, channels(n.in[:i]), n.in[i].C), n.in[i].Shape)
}

type pick struct{ from int }

// Pick is count channels of x, starting at from.
func Pick(x *Node, from, count int) *Node {
	s := x.Shape
	s.C = count
	return node(s, pick{from}, x)
}

func (p pick) run(d device.Device, dst device.Tensor, in []device.Tensor) { d.Pick(dst, in[0], p.from) }
func (p pick) tangent(n *Node, _ int, d *Node) *Node                      { return Pick(d, p.from, n.C) }
func (p pick) adjoint(n *Node, _ int, g *Node) *Node                      { return embed(g, p.from, n.in[0].C) }
