package graph

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"snapmri/device"
)

// Layer is one convolution's share of a flat vector of weights.
type Layer struct {
	// Name begins with the part of the network that the layer belongs to, and a dot.
	Name    string
	Kind    device.Kind
	In, Out int
	// Gain is the ratio of the output's size to the input's in a new network.
	Gain   float64
	Offset int
}

// Shape returns the shape of the layer's weights, whose last row is the bias.
func (l Layer) Shape() device.Shape { return l.Kind.Weights(l.In, l.Out) }

// Of returns the layer's share of a flat vector.
func (l Layer) Of(values []float32) []float32 { return values[l.Offset:][:l.Shape().Len()] }

// Part returns the name up to its first dot.
func (l Layer) Part() string {
	part, _, _ := strings.Cut(l.Name, ".")
	return part
}

// Layout lists a network's layers by offset. Layers of one part and shape are neighbours,
// so that an optimiser can treat them as a batch.
type Layout []Layer

// Trace returns the layers that build asks for.
func Trace(build func(*Weights)) Layout {
	w := &Weights{index: map[string]int{}}
	build(w)
	slices.SortStableFunc(w.Layers, func(a, b Layer) int {
		return cmp.Or(cmp.Compare(a.Part(), b.Part()), cmp.Compare(a.Shape().W, b.Shape().W), cmp.Compare(a.Out, b.Out))
	})
	for i := 1; i < len(w.Layers); i++ {
		w.Layers[i].Offset = w.Layers[:i].Len()
	}
	return w.Layers
}

// Len returns the number of weights.
func (l Layout) Len() int { return l[len(l)-1].Offset + l[len(l)-1].Shape().Len() }

// Initial returns the weights of a new network: normal, scaled by each layer's gain, with biases of zero.
func (l Layout) Initial(seed uint64) []float32 {
	values := make([]float32, l.Len())
	for i, layer := range l {
		fanIn := layer.Kind.Taps() * layer.In
		weights := layer.Of(values)[:fanIn*layer.Out]
		if layer.Kind == device.Up {
			fanIn = layer.In
		}
		for j := range weights {
			normal, _ := device.Normals(seed, uint32(i), uint32(j))
			weights[j] = normal * float32(layer.Gain/math.Sqrt(float64(fanIn)))
		}
	}
	return values
}

// Weights is a network's weights on a device.
type Weights struct {
	Layers Layout
	// Flat holds every layer's weights. Call Changed after writing to it.
	Flat    device.Tensor
	dev     device.Device // nil while tracing
	index   map[string]int
	nodes   []*Node
	filters [][2]device.Filter // plain and transposed, packed on first use
}

// Upload copies values, laid out as l says, to d.
func (l Layout) Upload(d device.Device, values []float32) *Weights {
	w := &Weights{Layers: l, dev: d, index: map[string]int{}, filters: make([][2]device.Filter, len(l))}
	w.Flat = device.From(d, device.Shape{N: 1, H: 1, W: 1, C: l.Len()}, values)
	for i, layer := range l {
		w.index[layer.Name] = i
		w.nodes = append(w.nodes, Const(w.Flat.View(layer.Offset, layer.Shape())))
	}
	return w
}

// Conv applies the named layer to x. The result has out's channels, and for device.Up its height and width too.
func (w *Weights) Conv(name string, kind device.Kind, x *Node, out device.Shape, gain float64) *Node {
	i, known := w.index[name]
	if !known {
		if w.dev != nil {
			panic("graph: no layer " + name)
		}
		i = len(w.Layers)
		w.index[name] = i
		w.Layers = append(w.Layers, Layer{Name: name, Kind: kind, In: x.C, Out: out.C, Gain: gain})
		w.nodes = append(w.nodes, nil)
	}
	s := device.Shape{N: x.N, H: x.H, W: x.W, C: out.C}
	switch kind {
	case device.Down:
		s.H, s.W = (x.H+1)/2, (x.W+1)/2
	case device.Up:
		s.H, s.W = out.H, out.W
	}
	return conv{weights: w, layer: i}.node(s, x)
}

// Gradient returns the stores that write the gradient of loss into dst, which is laid out like Flat.
// Layers that loss does not depend on are left alone.
func (w *Weights) Gradient(dst device.Tensor, loss *Node) []Store {
	var stores []Store
	for i, g := range Gradient(loss, w.nodes...) {
		if g != nil {
			stores = append(stores, Store{dst.View(w.Layers[i].Offset, g.Shape), g})
		}
	}
	return stores
}

func (w *Weights) filter(layer int, transposed bool) device.Filter {
	f := &w.filters[layer][0]
	if transposed {
		f = &w.filters[layer][1]
	}
	if f.Packed.Absent() {
		l := w.Layers[layer]
		*f = w.dev.Pack(l.Kind, w.Flat.View(l.Offset, l.Shape()), transposed)
	}
	return *f
}

// PackAll packs every filter and its transpose now, which a GPU does in a few launches rather than one for each.
func (w *Weights) PackAll() {
	for layer := range w.Layers {
		w.filter(layer, false)
		w.filter(layer, true)
	}
}

// Changed drops the filters that were packed from Flat.
func (w *Weights) Changed() {
	for _, pair := range w.filters {
		for _, f := range pair {
			if !f.Packed.Absent() {
				w.dev.Free(f.Packed)
			}
		}
	}
	clear(w.filters)
}

// Free releases the device's copy.
func (w *Weights) Free() {
	w.Changed()
	w.dev.Free(w.Flat)
}
