package graph

import "snapmri/device"

// Arena owns tensors that are freed together.
type Arena struct {
	Device device.Device
	held   []device.Tensor
}

// Alloc returns a tensor of undefined contents.
func (a *Arena) Alloc(s device.Shape) device.Tensor {
	a.held = append(a.held, a.Device.Alloc(s))
	return a.held[len(a.held)-1]
}

// Zeros returns a tensor of zeros.
func (a *Arena) Zeros(s device.Shape) device.Tensor {
	t := a.Alloc(s)
	a.Device.Map(t, device.Func{Op: device.Fill}, device.Tensor{}, device.Tensor{})
	return t
}

// Upload returns a constant that holds values.
func (a *Arena) Upload(s device.Shape, values []float32) *Node {
	t := a.Alloc(s)
	a.Device.Upload(t, values)
	return Const(t)
}

// Eval computes the nodes.
func (a *Arena) Eval(nodes ...*Node) []device.Tensor {
	tensors, stores := make([]device.Tensor, len(nodes)), make([]Store, len(nodes))
	for i, n := range nodes {
		tensors[i] = a.Alloc(n.Shape)
		stores[i] = Store{tensors[i], n}
	}
	Run(a.Device, stores...)
	return tensors
}

// Keep computes the nodes and replaces each by a constant, so that later programs do not compute it again.
func (a *Arena) Keep(nodes ...**Node) {
	values := make([]*Node, len(nodes))
	for i, n := range nodes {
		values[i] = *n
	}
	for i, t := range a.Eval(values...) {
		*nodes[i] = Const(t)
	}
}

// Free releases every tensor.
func (a *Arena) Free() {
	for _, t := range a.held {
		a.Device.Free(t)
	}
	a.held = nil
}
