package sense

import (
	"snapmri/cg"
	"snapmri/device"
	"snapmri/internal/graph"
)

// Operator is a batch of scans on a device. Its methods build graph nodes.
// Images are (N, Rows, Cols, device.Channels), and image n belongs to scan n mod their number.
type Operator struct {
	// Reach is the norm of the maps that each component of an image is multiplied by.
	Reach *graph.Node

	arena    graph.Arena
	encoding device.Encoding
	scans    []Scan
	samples  *graph.Node // y
	data     *graph.Node // Aᴴy
	support  *graph.Node // 1 where Reach is positive
	sigma    *graph.Node
	hints    *graph.Node
}

// Upload copies scans of one size to d and measures their noise level, with a solve of at most steps steps.
func Upload(d device.Device, scans []Scan, steps int) *Operator {
	acquisitions := make([]device.Acquisition, len(scans))
	var weight []float32
	for n, s := range scans {
		acquisitions[n], weight = s.Acquisition, append(weight, s.Weight...)
	}
	o := &Operator{arena: graph.Arena{Device: d}, encoding: d.Encode(acquisitions), scans: scans}

	shape := device.SampleShape(len(scans), acquisitions)
	samples := make([]float32, shape.Len())
	for n, s := range scans {
		lines := len(s.Lines)
		for i := range s.Rows * s.Coils {
			at := ((n*s.Rows+i/s.Coils)*shape.W + i%s.Coils) * shape.C
			copy(samples[at:], device.Floats(s.Samples[i*lines:][:lines]))
		}
	}
	o.samples = o.arena.Upload(shape, samples)
	second := graph.Values(device.Shape{N: len(scans), H: scans[0].Rows, W: scans[0].Cols, C: 1}, weight...)
	one := graph.Scalar(1)
	o.Reach = graph.Join(one, one, second, second)
	o.data, o.support = o.adjoint(o.samples), graph.Clamp(graph.Scale(1e6, o.Reach), 0, 1)
	o.sigma, o.hints = o.survey(steps)
	o.arena.Keep(&o.Reach, &o.data, &o.support, &o.sigma, &o.hints)
	return o
}

// Free releases the device's copy.
func (o *Operator) Free() {
	o.arena.Free()
	o.encoding.Free()
}

// Data returns Aᴴy.
func (o *Operator) Data() *graph.Node { return o.data }

// Sigma returns each scan's noise level per real component, model error included.
func (o *Operator) Sigma() *graph.Node { return o.sigma }

// Support is 1 for the components of an image that have a map and 0 for the rest.
func (o *Operator) Support() *graph.Node { return o.support }

// Hints returns the HintChannels planes that describe the scan to the network.
func (o *Operator) Hints() *graph.Node { return o.hints }

// Noise returns Aᴴν for count images of unit normal samples ν, numbered from first.
func (o *Operator) Noise(count int, key uint64, first int) *graph.Node {
	shape := o.samples.Shape
	shape.N = count
	return o.adjoint(graph.Random(shape, key, first))
}

// Solve returns the x that minimises |Ax - y|² + λ|x - start|², given b = Aᴴy. Either of start and b
// may be nil for zero. Derivatives pass through start, as if the solve were exact.
func (o *Operator) Solve(start, b, lambda *graph.Node, steps int, tolerance float32) *graph.Node {
	kernel := func(d device.Device, x device.Tensor, in []device.Tensor) {
		system := device.System{Start: in[0], B: in[1], Lambda: in[2], Steps: steps, Tolerance: tolerance}
		if !o.encoding.Solve(x, system) {
			cg.Solve(d, x, o.encoding.Normal, system)
		}
	}
	if start == nil {
		return graph.Opaque(b.Shape, kernel, nil, b, lambda)
	}
	w := func(x *graph.Node) *graph.Node { return o.Solve(x, nil, lambda, steps, tolerance) }
	return graph.Symmetric(kernel, w, start, b, lambda)
}

// PutBack returns the image whose coil images are those of x with the measured samples put back,
// as far as the maps can express them.
func (o *Operator) PutBack(x *graph.Node) *graph.Node {
	return graph.Add(x, graph.Div(o.adjoint(o.residual(x)), graph.Affine(1, graph.Square(o.Reach), 1e-12)))
}

// residual returns y - A x.
func (o *Operator) residual(x *graph.Node) *graph.Node {
	shape := o.samples.Shape
	shape.N = x.N
	return graph.Sub(o.samples, graph.Opaque(shape, func(_ device.Device, dst device.Tensor, in []device.Tensor) {
		o.encoding.Forward(dst, in[0])
	}, x))
}

func (o *Operator) adjoint(y *graph.Node) *graph.Node {
	shape := device.Shape{N: y.N, H: y.H, W: o.scans[0].Cols, C: device.Channels}
	return graph.Opaque(shape, func(_ device.Device, dst device.Tensor, in []device.Tensor) {
		o.encoding.Adjoint(dst, in[0])
	}, y)
}
