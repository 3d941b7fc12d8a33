package snap

import (
	"math/rand/v2"

	"snapmri/internal/graph"
)

// supportMean returns each image's mean of x over the components in the operator's support.
func (f *Flow) supportMean(x *graph.Node) *graph.Node {
	support := f.source.op.Support()
	return graph.Div(graph.Sum(graph.Mul(x, support), x.PerImage()), graph.Sum(support, support.PerImage()))
}

// regression returns the log of each image's mean squared error, plus the Gaussian negative log-likelihood
// of the errors, which teaches the spread alone. mean averages over an image.
func regression(squared, logScale *graph.Node, mean func(*graph.Node) *graph.Node) *graph.Node {
	// The constants stop an image with next to no error from dominating the gradient, and the spread from vanishing.
	fit := graph.Log(1, mean(squared), 2e-5)
	standard := graph.Mul(graph.Affine(1, graph.Detach(squared), 2e-7), graph.Exp(-2, graph.Clamp(logScale, -20, 20)))
	return graph.Mean(graph.Mix(0.5, fit, 0.3, mean(graph.Mix(1, logScale, 0.5, standard))), graph.Total)
}

// EncoderLoss returns the loss for μ and s. Each component counts as multiplied by reach.
func (f *Flow) EncoderLoss(truth, reach *graph.Node) *graph.Node {
	squared := graph.Square(graph.Mul(graph.Sub(f.Mean, truth), reach))
	return regression(squared, graph.Add(f.LogScale, graph.Log(1, reach, 1e-6)), f.supportMean)
}

// MagnitudeLoss returns the same loss for the magnitude that μ and s predict, which is what a reader sees.
func (f *Flow) MagnitudeLoss(truth, reach *graph.Node) *graph.Node {
	meter := Meter{Weight: graph.Square(reach), Floor: graph.Scalar(1e-5)}
	scale := graph.Exp(1, graph.Clamp(f.LogScale, lowestLogScale, 0))
	centre, _ := meter.predict(f.Mean, scale)
	_, variance := meter.predict(graph.Detach(f.Mean), scale)
	mean := func(x *graph.Node) *graph.Node { return graph.Mean(x, x.PerImage()) }
	return regression(graph.Square(graph.Sub(centre, meter.Magnitude(truth))), graph.Scale(0.5, graph.Log(1, variance, 2e-7)), mean)
}

// HeadLoss returns the MeanFlow loss for the deviations d at the times r ≤ t, one pair per image of d.
// u is drawn towards v + (t - r) du/dr, where v = x₁ - x₀ and the derivative follows the path.
func (f *Flow) HeadLoss(truth, d, r, t *graph.Node) *graph.Node {
	v := graph.Sub(graph.Sub(truth, graph.Detach(f.Mean)), d)
	e := graph.Detach(graph.Add(d, graph.Mul(r, v)))
	u, scale := f.velocity(e, r, t)
	slope := graph.Tangent(u, map[*graph.Node]*graph.Node{e: v, r: graph.Spread(graph.Scalar(1), r.Shape)})
	target := graph.Detach(graph.Add(v, graph.Mul(graph.Sub(t, r), slope)))
	loss := f.supportMean(graph.Square(graph.Div(graph.Sub(u, target), scale)))
	// Weighing each image down by its own loss tames the few whose target is wild.
	return graph.Mean(graph.Div(loss, graph.Sqrt(graph.Detach(loss), 0.3)), graph.Total)
}

// Times draws a pair r ≤ t for training.
func Times(random *rand.Rand) (r, t float32) {
	r, t = random.Float32(), random.Float32()
	switch kind := random.Float64(); {
	case kind < 0.40:
		return r, r
	case kind < 0.55:
		return min(r, t), max(r, t)
	case kind < 0.85:
		return r, 1
	}
	return 0, 1
}
