package train

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/internal/graph"
	"snapmri/snap"
)

// The prior is a mixture of two round Gaussians in the plane, and only the first coordinate is measured.
var mixture = [2]struct{ weight, x, y float64 }{{0.4, -0.03, -0.08}, {0.6, 0.03, 0.08}}

const mixtureSpread, mixtureSigma = 0.03, 0.02

// firstCoordinate is A = [1 0]. Each pixel is a problem of its own.
type firstCoordinate struct{ y []float32 }

var pair = device.Shape{N: 1, H: 1, W: 1, C: 2}

func (o firstCoordinate) shape(n int) device.Shape {
	return device.Shape{N: n, H: 1, W: len(o.y), C: 2}
}
func (o firstCoordinate) Sigma() *graph.Node   { return graph.Scalar(mixtureSigma) }
func (o firstCoordinate) Support() *graph.Node { return graph.Spread(graph.Scalar(1), o.shape(1)) }
func (o firstCoordinate) Data() *graph.Node    { return graph.Mul(o.Hints(), graph.Values(pair, 1, 0)) }
func (o firstCoordinate) Hints() *graph.Node {
	return graph.Values(device.Shape{N: 1, H: 1, W: len(o.y), C: 1}, o.y...)
}

func (o firstCoordinate) Noise(count int, key uint64, first int) *graph.Node {
	return graph.Mul(graph.Random(o.shape(count), key, first), graph.Values(pair, 1, 0))
}

func (o firstCoordinate) Solve(start, b, lambda *graph.Node, _ int, _ float32) *graph.Node {
	if start != nil {
		b = graph.Add(b, graph.Mul(lambda, start))
	}
	return graph.Div(b, graph.Add(lambda, graph.Values(pair, 1, 0)))
}

// perceptron is a model that treats each pixel alone.
type perceptron struct{ w *graph.Weights }

func (p perceptron) layers(name string, x *graph.Node, depth, out int) *graph.Node {
	wide := device.Shape{C: 48}
	x = p.w.Conv(name+".in", device.Point, x, wide, 1)
	for i := range depth {
		x = graph.Add(x, p.w.Conv(fmt.Sprint(name, ".", i), device.Point, graph.ReLU(x), wide, 0.7))
	}
	return p.w.Conv(name+".out", device.Point, x, device.Shape{C: out}, 0)
}

func (p perceptron) Encode(m, _, y *graph.Node, _ func(*graph.Node) *graph.Node) (mean, logScale *graph.Node, features []*graph.Node) {
	y = graph.Scale(20, y)
	out := p.layers("encoder", y, 1, 4)
	return graph.Mix(1, m, 0.05, graph.Pick(out, 0, 2)), graph.Affine(1, graph.Pick(out, 2, 2), -3), []*graph.Node{y}
}

func (p perceptron) Head(e *graph.Node, known []*graph.Node, r, t *graph.Node, features []*graph.Node) *graph.Node {
	return p.layers("head", graph.Join(e, r, t, features[0], known[2], known[3], known[4]), 4, 2)
}

func trainOnMixture(dev device.Device) perceptron {
	const steps, points = 3000, 256
	layout := graph.Trace(func(w *graph.Weights) {
		x, one := graph.Values(pair), graph.Scalar(0)
		_, _, features := perceptron{w}.Encode(x, x, one, nil)
		perceptron{w}.Head(x, []*graph.Node{x, x, x, x, x}, one, one, features)
	})
	model, random := perceptron{layout.Upload(dev, layout.Initial(1))}, rand.New(rand.NewPCG(1, 1))
	o := newOptimizer(&graph.Arena{Device: dev}, model.w)
	each := device.Shape{N: snap.Probes, H: 1, W: points, C: 1}
	for step := range steps {
		op, x := firstCoordinate{make([]float32, points)}, make([]float32, 2*points)
		for i := range op.y {
			mode := mixture[0]
			if random.Float64() >= mode.weight {
				mode = mixture[1]
			}
			x[2*i], x[2*i+1] = float32(mode.x+mixtureSpread*random.NormFloat64()), float32(mode.y+mixtureSpread*random.NormFloat64())
			op.y[i] = x[2*i] + float32(mixtureSigma*random.NormFloat64())
		}
		rs, ts := make([]float32, each.Len()), make([]float32, each.Len())
		for i := range rs {
			rs[i], ts[i] = snap.Times(random)
		}
		arena := graph.Arena{Device: dev}
		source, truth := snap.NewSource(&arena, op, 1, uint64(step)), graph.Values(op.shape(1), x...)
		flow := snap.NewFlow(source, model)
		// The probes set the source's width. Fresh deviations are independent of it.
		head := flow.HeadLoss(truth, source.Deviations(snap.Probes, snap.Probes), graph.Values(each, rs...), graph.Values(each, ts...))
		graph.Run(dev, model.w.Gradient(o.gradient, graph.Add(flow.EncoderLoss(truth, graph.Scalar(1)), head))...)
		o.step(8e-3*min(1, float64(step+1)/50, float64(steps-step)/(0.8*steps)), "")
		arena.Free()
	}
	return model
}

func TestOneStepDrawsFindAMixturesPosterior(t *testing.T) {
	dev := cpu.New(1)
	defer dev.Close()
	model := trainOnMixture(dev)
	for _, y := range []float64{-0.02, 0.015} {
		// The posterior keeps each mode's second coordinate, and weighs the modes by how well they explain y.
		var weights [2]float64
		for k, mode := range mixture {
			weights[k] = mode.weight * math.Exp(-(y-mode.x)*(y-mode.x)/(2*(mixtureSpread*mixtureSpread+mixtureSigma*mixtureSigma)))
		}
		upper, gap := weights[1]/(weights[0]+weights[1]), mixture[1].y-mixture[0].y
		variance := mixtureSpread*mixtureSpread + upper*(1-upper)*gap*gap

		op := firstCoordinate{make([]float32, 20000)}
		for i := range op.y {
			op.y[i] = float32(y)
		}
		source := snap.NewSource(&graph.Arena{Device: dev}, op, 1, 99)
		var all []float64
		var modes [2][]float64
		between := 0.0
		for _, v := range graph.Read(dev, graph.Pick(snap.NewFlow(source, model).Draw(source.Deviations(snap.Probes, 1), 1), 1, 1))[0] {
			k := int(math.Copysign(0.5, float64(v)) + 0.5)
			all, modes[k] = append(all, float64(v)), append(modes[k], float64(v))
			if math.Abs(float64(v)) < 0.02 {
				between += 1 / float64(len(op.y))
			}
		}
		within := func(what string, got, want float64) {
			t.Logf("y = %g: %s is %.4g, and %.4g in closed form", y, what, got, want)
			if !(math.Abs(got/want-1) < 0.1) {
				t.Errorf("y = %g: %s is off by more than 10%%", y, what)
			}
		}
		within("the null-space variance", stat.Variance(all, nil), variance)
		for k, weight := range []float64{1 - upper, upper} {
			within(fmt.Sprint("the weight of mode ", k), float64(len(modes[k]))/float64(len(all)), weight)
			within(fmt.Sprint("the place of mode ", k), stat.Mean(modes[k], nil), mixture[k].y)
		}
		if between > 0.06 { // the closed form has 0.02, and one Gaussian of this variance 0.18
			t.Errorf("y = %g: a share of %.3f lies between the modes", y, between)
		}
	}
}
