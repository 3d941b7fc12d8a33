// Package snap draws from the posterior of x, given y = Ax + n, with one network evaluation per draw
// (SNaP: Shoushtari, Chandler, Shi and Kamilov, arXiv:2609.34071).
//
// With the noise level σ, the working prior's scale τ, and unit normals ξ and ν:
//
//	λ = σ²/τ²,  W = λ (AᴴA + λI)⁻¹
//	m = W Aᴴy / λ                  the Tikhonov estimate
//	d = W (τξ + Aᴴσν / λ)          perturb and solve
//	x₀ = m + d ~ N(m, τ²W)         the measurement-adapted source
//	x̂ = x₀ + u(x₀, 0, 1)           one MeanFlow step
//
// The package knows nothing of MRI. It builds graph nodes over an Operator and a Model.
package snap

import (
	"snapmri/device"
	"snapmri/internal/graph"
)

// Tau is the working prior's scale per real component, for images whose tissue is near 1.
// A small one keeps λ large, so that 20 conjugate-gradient steps are enough.
const Tau = 0.05

// Probes is the number of deviations per measurement that a Source keeps, and estimates its width from.
const Probes = 4

// sourceTolerance ends a solve early only when its smallest eigenvalues that matter are resolved.
const sourceTolerance = 5e-3

// The uses of a source's key.
const (
	usePrior = iota
	useNoise
	useThermal
)

// Operator is a batch of measurements y = Ax + n. Image n of any node belongs to measurement n mod their number.
type Operator interface {
	// Data returns Aᴴy.
	Data() *graph.Node
	// Sigma returns each measurement's noise level per real component.
	Sigma() *graph.Node
	// Support is 1 for the components of x that exist and 0 for the rest.
	Support() *graph.Node
	// Hints describes the measurements to the Model.
	Hints() *graph.Node
	// Noise returns Aᴴν for count images, numbered from first.
	Noise(count int, key uint64, first int) *graph.Node
	// Solve returns (AᴴA + λI)⁻¹ (b + λ start), where nil stands for zero, and is differentiable in start.
	Solve(start, b, lambda *graph.Node, steps int, tolerance float32) *graph.Node
}

// Source is the distribution N(m, τ²W) that draws start from.
type Source struct {
	// Mean is m, and Width is τ √diag W, estimated from Probes.
	Mean, Width *graph.Node
	// Probes holds the first Probes deviations of each measurement.
	Probes device.Tensor

	op        Operator
	lambda    *graph.Node
	steps     int
	key       uint64
	isotropic bool
}

// NewSource computes the source of op in arena, with at most steps conjugate-gradient steps per solve.
// The key fixes every draw.
func NewSource(arena *graph.Arena, op Operator, steps int, key uint64) *Source {
	s := &Source{op: op, steps: steps, key: key, lambda: graph.Square(graph.Scale(1/Tau, op.Sigma()))}
	s.Probes = arena.Eval(s.Deviations(0, Probes))[0]
	variance := graph.Blur(graph.Mean(graph.Square(graph.Const(s.Probes)), op.Data().Shape), 3)
	s.Width = graph.Sqrt(graph.Clamp(variance, 1e-8, Tau*Tau), 0)
	s.Mean = op.Solve(nil, op.Data(), s.lambda, steps, sourceTolerance)
	arena.Keep(&s.Mean, &s.Width)
	return s
}

// Isotropic returns the source N(m, τ²I), which ignores the measurements' geometry: the paper's ablation.
// Its Width is still that of s, which the encoder sees.
func (s *Source) Isotropic(arena *graph.Arena) *Source {
	plain := *s
	plain.isotropic = true
	plain.Probes = arena.Eval(plain.Deviations(0, Probes))[0]
	return &plain
}

// Deviations returns count values of d for each measurement, numbered from first.
func (s *Source) Deviations(first, count int) *graph.Node {
	shape := s.op.Data().Shape
	first, shape.N = first*shape.N, count*shape.N
	prior := graph.Scale(Tau, graph.Random(shape, device.Key(s.key, usePrior, 0), first))
	if s.isotropic {
		return prior
	}
	noise := graph.Mul(s.op.Sigma(), s.op.Noise(shape.N, device.Key(s.key, useNoise, 0), first))
	return s.op.Solve(prior, noise, s.lambda, s.steps, sourceTolerance)
}
