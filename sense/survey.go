package sense

import (
	"math"
	"slices"

	"snapmri/device"
	"snapmri/internal/graph"
)

// modelError is the least error of the coil model, per real component, that σ allows for.
const modelError = 0.004

// HintChannels is the number of planes in Operator.Hints.
const HintChannels = 7

// perScan returns a node with one value for each scan.
func (o *Operator) perScan(value func(Scan) float64) *graph.Node {
	values := make([]float32, len(o.scans))
	for n, s := range o.scans {
		values[n] = float32(value(s))
	}
	return graph.Values(device.Shape{N: len(values), H: 1, W: 1, C: 1}, values...)
}

// expected returns the variance that the noise estimate and the least model error explain.
func expected(s Scan) float64 { return s.Thermal*s.Thermal + modelError*modelError }

// rowResidual returns the squared residual of x in each row.
func (o *Operator) rowResidual(x *graph.Node) *graph.Node {
	return graph.Sum(graph.Square(o.residual(x)), device.Shape{N: x.N, H: x.H, W: 1, C: 1})
}

// Residual returns the root-mean-square of y - A x per real component, for each image of x.
func (o *Operator) Residual(x *graph.Node) *graph.Node {
	return graph.Sqrt(graph.Div(graph.Mean(o.rowResidual(x), x.PerImage()), o.perScan(Scan.measured)), 0)
}

// Misfit returns Residual over the one that the noise estimate explains.
//
// Anatomy wraps in from the sides. What the second set holds in the middle third of the columns is ghosts,
// which it would otherwise explain away, so that counts as residual.
func (o *Operator) Misfit(x *graph.Node) *graph.Node {
	plausible := slices.Repeat([]float32{1}, x.W*x.C)
	for col := x.W / 3; col < x.W-x.W/3; col++ {
		clear(plausible[col*x.C+2 : (col+1)*x.C])
	}
	x = graph.Mul(x, graph.Values(device.Shape{N: 1, H: 1, W: x.W, C: x.C}, plausible...))
	return graph.Div(o.Residual(x), graph.Sqrt(o.perScan(expected), 0))
}

// survey returns σ and the hints. What a least-squares image leaves unexplained is noise or model error,
// whatever the noise estimate says, so σ is the larger of the two.
func (o *Operator) survey(steps int) (sigma, hints *graph.Node) {
	fit := o.Solve(nil, o.data, graph.Scalar(0.003), steps, 1e-3)
	rows := graph.Div(o.rowResidual(fit), o.perScan(Scan.freedom))
	sigma = graph.Sqrt(graph.Max(graph.Mean(rows, fit.PerImage()), o.perScan(expected)), 0)

	shape := device.Shape{N: len(o.scans), H: 1, W: 1, C: o.samples.C}
	window := make([]float32, shape.Len())
	for n, s := range o.scans {
		s.window(window[n*shape.C:])
	}
	centre := graph.Blur(o.adjoint(graph.Mul(o.samples, graph.Values(shape, window...))), 2)

	// Each plane is scaled to lie roughly between -1 and 1.
	return sigma, graph.Join(
		graph.Scale(0.25, graph.Log(100, graph.Sum(graph.Square(centre), centre.PerPixel()), 0.01)), // the outline
		graph.Pick(o.Reach, 2, 1),
		graph.Scale(0.5, graph.Log(50, sigma, 0)),
		graph.Scale(0.25, graph.Log(2500, graph.Blur(rows, 2), 1e-3)),
		o.perScan(func(s Scan) float64 { return math.Log((s.Thermal+1e-3)/0.02) / 2 }),
		o.perScan(func(s Scan) float64 { return math.Log(s.Accel() / 4) }),
		o.perScan(func(s Scan) float64 { return math.Log(float64(s.Centre[1]-s.Centre[0]) / 16) }),
	)
}
