package train

import (
	"math"

	"snapmri/device"
	"snapmri/internal/graph"
)

const (
	momentum    = 0.92
	adamDecay   = 0.99 // of the squared gradient's average
	weightDecay = 0.05
)

// optimizer updates weights on their device: Muon (Jordan et al., 2024) for the hidden convolutions,
// and AdamW for the narrow ones at the ends.
type optimizer struct {
	dev     device.Device
	weights *graph.Weights
	// gradient, mean and square are laid out like the weights. The last two are running averages.
	gradient, mean, square device.Tensor
	steps                  int
}

func newOptimizer(arena *graph.Arena, w *graph.Weights) *optimizer {
	s := w.Flat.Shape
	return &optimizer{dev: arena.Device, weights: w, gradient: arena.Zeros(s), mean: arena.Zeros(s), square: arena.Zeros(s)}
}

// runs splits layers wherever their key changes.
func runs[K comparable](layers graph.Layout, key func(graph.Layer) K) (all []graph.Layout) {
	for i, l := range layers {
		if i == 0 || key(l) != key(layers[i-1]) {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], l)
	}
	return all
}

// step applies the gradient at the given rate to every part of the network but the frozen one.
func (o *optimizer) step(rate float64, frozen string) {
	o.steps++
	for _, part := range runs(o.weights.Layers, graph.Layer.Part) {
		if part[0].Part() == frozen {
			continue
		}
		o.clip(o.gradient.View(part[0].Offset, device.Shape{N: 1, H: 1, W: 1, C: part.Len() - part[0].Offset}))
		for _, alike := range runs(part, graph.Layer.Shape) {
			shape := alike[0].Shape()
			shape.N = len(alike)
			o.update(alike[0].Offset, shape, float32(rate))
		}
	}
	o.weights.Changed()
}

// clip limits the gradient's norm to 1. A gradient that is not finite becomes zero, so one bad batch costs one step.
func (o *optimizer) clip(gradient device.Tensor) {
	g := graph.Const(gradient)
	power := graph.Sum(graph.Square(g), graph.Total)
	clipped := graph.Div(g, graph.Sqrt(graph.Clamp(power, 1, math.MaxFloat32), 0))
	graph.Run(o.dev, graph.Store{Dst: gradient, Value: graph.Opaque(g.Shape, func(d device.Device, dst device.Tensor, in []device.Tensor) {
		d.Map(dst, device.Positive, in[0], in[1])
	}, clipped, power)})
}

// update moves a batch of matrices that starts at offset.
func (o *optimizer) update(offset int, shape device.Shape, rate float32) {
	var stores []graph.Store
	// blend sets a tensor to p times itself plus q times x.
	blend := func(t device.Tensor, p, q float32, x *graph.Node) *graph.Node {
		view := t.View(offset, shape)
		stores = append(stores, graph.Store{Dst: view, Value: graph.Mix(p, graph.Const(view), q, x)})
		return stores[len(stores)-1].Value
	}
	g := graph.Const(o.gradient.View(offset, shape))
	mean := blend(o.mean, momentum, 1-momentum, g)
	var direction *graph.Node
	if shape.C >= 16 && shape.W > shape.C {
		// This scale gives the elements the size that they have under AdamW.
		size := float32(0.2 * math.Sqrt(float64(shape.W)))
		direction = graph.Scale(size, orthogonalize(graph.Mix(momentum, mean, 1-momentum, g)))
	} else {
		unbias := func(decay float64) float32 { return float32(1 / (1 - math.Pow(decay, float64(o.steps)))) }
		square := graph.Scale(unbias(adamDecay), blend(o.square, adamDecay, 1-adamDecay, graph.Square(g)))
		direction = graph.Div(graph.Scale(unbias(momentum), mean), graph.Sqrt(square, 1e-16))
	}
	blend(o.weights.Flat, 1-rate*weightDecay, -rate, direction)
	graph.Run(o.dev, stores...)
}

// orthogonalize brings the singular values of tall matrices near 1, in five Newton-Schulz steps.
func orthogonalize(x *graph.Node) *graph.Node {
	product := func(a, b *graph.Node, transpose bool) *graph.Node {
		shape := device.Shape{N: a.N, H: 1, W: a.W, C: b.C}
		if transpose {
			shape.W = a.C
		}
		return graph.Opaque(shape, func(d device.Device, dst device.Tensor, in []device.Tensor) {
			d.MatMul(dst, in[0], in[1], transpose)
		}, a, b)
	}
	x = graph.Div(x, graph.Sqrt(graph.Sum(graph.Square(x), x.PerImage()), 1e-24))
	for range 5 {
		gram := product(x, x, true)
		x = graph.Mix(3.4445, x, 1, product(x, graph.Mix(-4.7750, gram, 2.0315, product(gram, gram, false)), false))
	}
	return x
}
