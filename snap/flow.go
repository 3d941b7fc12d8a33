package snap

import "snapmri/internal/graph"

// Model is the network behind the average velocity u. Package net documents the methods.
type Model interface {
	Encode(m, width, hints *graph.Node, pull func(*graph.Node) *graph.Node) (mean, logScale *graph.Node, features []*graph.Node)
	Head(e *graph.Node, known []*graph.Node, r, t *graph.Node, features []*graph.Node) *graph.Node
}

// The encoder's solves start near their solution and their errors are corrected by later stages,
// so they can be short.
const (
	pullSteps     = 10
	pullTolerance = 0.02
)

// lowestLogScale bounds ln s from below.
const lowestLogScale = -8

// Flow carries a source to the posterior along z_r = (1 - r) x₀ + r x₁.
//
// It works on the offset e = z_r - (1 - r) m - r μ, which starts as the deviation d and ends as x̂ - μ.
type Flow struct {
	// Mean is the encoder's estimate μ of the posterior's mean, and LogScale that of ln s, its spread.
	Mean, LogScale *graph.Node
	// Restraint, from 0 to 1, is how much Draw removes of the part of x̂ - μ that the measurements see.
	// Anything above 0 costs a solve per draw.
	Restraint float32

	source   *Source
	model    Model
	features []*graph.Node
}

// NewFlow builds the encoder's nodes: the part of u that does not depend on the draw.
func NewFlow(source *Source, model Model) *Flow {
	f := &Flow{source: source, model: model}
	pull := func(z *graph.Node) *graph.Node { return f.pull(z, source.op.Data(), 0.5) }
	f.Mean, f.LogScale, f.features = model.Encode(source.Mean, graph.Affine(2/Tau, source.Width, -1), source.op.Hints(), pull)
	return f
}

// pull moves z towards the data whose adjoint is b, or towards the operator's null space if b is nil.
// λ is kept under limit, since in heavy noise it would hardly let the image move.
func (f *Flow) pull(z, b *graph.Node, limit float32) *graph.Node {
	lambda := graph.Div(f.source.lambda, graph.Affine(1/limit, f.source.lambda, 1))
	return f.source.op.Solve(z, b, lambda, min(f.source.steps, pullSteps), pullTolerance)
}

// Keep runs the encoder, so that draws do not run it again.
func (f *Flow) Keep(arena *graph.Arena) {
	nodes := []**graph.Node{&f.Mean, &f.LogScale}
	for i := range f.features {
		nodes = append(nodes, &f.features[i])
	}
	arena.Keep(nodes...)
}

// Scale returns s, the posterior's standard deviation in each component, kept within safe bounds.
func (f *Flow) Scale() *graph.Node {
	return graph.Exp(1, graph.Clamp(graph.Detach(f.LogScale), lowestLogScale, 0))
}

// velocity returns u - (μ - m) from time r to t, and the scale of its error. No gradient reaches the encoder.
//
// With the source's width q and a_r = √((1 - r)² q² + r² s²), it is
//
//	e ((r + t)(q² + s²) - 2q²) / (a_r (a_r + a_t)) + (q s / a_r) head(e / a_r, ...)
//
// The first term is the exact flow between Gaussians that treat each pixel alone.
func (f *Flow) velocity(e, r, t *graph.Node) (u, scale *graph.Node) {
	s, q, support := f.Scale(), f.source.Width, f.source.op.Support()
	if f.source.isotropic {
		q = graph.Spread(graph.Scalar(Tau), q.Shape)
	}
	ss, qq := graph.Square(s), graph.Square(q)
	spread := func(time *graph.Node) *graph.Node {
		return graph.Sqrt(graph.Add(graph.Mul(graph.Square(graph.Affine(-1, time, 1)), qq), graph.Mul(graph.Square(time), ss)), 0)
	}
	ar, at := spread(r), spread(t)
	rate := graph.Div(graph.Mix(1, graph.Mul(graph.Add(r, t), graph.Add(qq, ss)), -2, qq), graph.Mul(ar, graph.Add(ar, at)))
	scale = graph.Div(graph.Mul(q, s), ar)

	known := []*graph.Node{
		graph.Scale(3, graph.Detach(f.Mean)), graph.Log(50, s, 0), graph.Affine(2/Tau, q, -1),
		graph.Div(graph.Mul(r, s), ar), graph.Div(graph.Mul(t, s), at),
	}
	for i, image := range known {
		known[i] = graph.Mul(image, support)
	}
	features := make([]*graph.Node, len(f.features))
	for i, feature := range f.features {
		features[i] = graph.Detach(feature)
	}
	learned := f.model.Head(graph.Mul(e, graph.Div(support, ar)), known, r, t, features)
	return graph.Add(graph.Mul(e, rate), graph.Mul(learned, scale)), scale
}

// Draw returns the posterior draws that the deviations d lead to, in steps equal MeanFlow steps.
// Components outside the operator's support mean nothing.
func (f *Flow) Draw(d *graph.Node, steps int) *graph.Node {
	e, k := d, float32(steps)
	for i := range steps {
		u, _ := f.velocity(e, graph.Scalar(float32(i)/k), graph.Scalar(float32(i+1)/k))
		e = graph.Mix(1, e, 1/k, u)
	}
	if f.Restraint > 0 {
		e = graph.Mix(1-f.Restraint, e, f.Restraint, f.pull(e, nil, 0.05))
	}
	return graph.Add(f.Mean, e)
}
