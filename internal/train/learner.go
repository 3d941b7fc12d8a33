package train

import (
	"math/rand/v2"

	"snapmri/device"
	"snapmri/internal/graph"
	"snapmri/net"
	"snapmri/sense"
	"snapmri/snap"
)

const (
	// cgSteps is the default of a reconstruction, so the network meets the solves that users run.
	cgSteps = 20
	// headDraws is how many deviations of each strip the head learns from in one step.
	headDraws = 2
)

// lesson is a batch on the device, with all that does not depend on the weights.
type lesson struct {
	arena  graph.Arena
	op     *sense.Operator
	source *snap.Source
	flow   *snap.Flow // kept only while the encoder is frozen
	truth  *graph.Node
	uses   int
}

func newLesson(dev device.Device, b strips, key uint64, isotropic bool) *lesson {
	l := &lesson{arena: graph.Arena{Device: dev}, op: sense.Upload(dev, b.scans, cgSteps)}
	l.truth = l.arena.Upload(l.op.Data().Shape, device.Floats(b.truth))
	if l.source = snap.NewSource(&l.arena, l.op, cgSteps, key); isotropic {
		l.source = l.source.Isotropic(&l.arena)
	}
	return l
}

func (l *lesson) free() {
	l.arena.Free()
	l.op.Free()
}

// deviations returns headDraws of the source's probes, or their negatives: others at each call.
func (l *lesson) deviations() *graph.Node {
	const groups = snap.Probes / headDraws
	shape, use := l.truth.Shape, l.uses
	shape.N *= headDraws
	l.uses++
	return graph.Scale(float32(1-use/groups%2*2), graph.Const(l.source.Probes.View(use%groups*shape.Len(), shape)))
}

// learner takes training steps on a device.
type learner struct {
	arena     graph.Arena
	network   net.Network
	optimizer *optimizer
	frozen    string        // the part of the network that does not learn, if any
	losses    device.Tensor // the encoder's and the head's, summed over count steps
	count     int
}

func newLearner(dev device.Device, model *net.Model, headOnly bool) *learner {
	l := &learner{arena: graph.Arena{Device: dev}, network: model.Upload(dev)}
	l.optimizer, l.losses = newOptimizer(&l.arena, l.network.Weights), l.arena.Zeros(device.Shape{N: 1, H: 1, W: 1, C: 2})
	if headOnly {
		l.frozen = net.Encoder
	}
	return l
}

func (l *learner) free() {
	l.arena.Free()
	l.network.Weights.Free()
}

// times returns a pair of training times for each image of d.
func times(random *rand.Rand, d *graph.Node) (r, t *graph.Node) {
	rs, ts := make([]float32, d.N), make([]float32, d.N)
	for n := range rs {
		rs[n], ts[n] = snap.Times(random)
	}
	return graph.Values(d.PerImage(), rs...), graph.Values(d.PerImage(), ts...)
}

// learn takes one step. Encoder and head learn together, but the head's loss does not reach the encoder.
func (l *learner) learn(b *lesson, random *rand.Rand, rate float64) {
	flow, d := b.flow, b.deviations()
	if flow == nil {
		if flow = snap.NewFlow(b.source, l.network); l.frozen == net.Encoder {
			flow.Keep(&b.arena)
			b.flow = flow
		}
	}
	r, t := times(random, d)
	encoder := graph.Mix(0.5, flow.EncoderLoss(b.truth, b.op.Reach), 0.5, flow.MagnitudeLoss(b.truth, b.op.Reach))
	head := flow.HeadLoss(b.truth, d, r, t)
	loss := head
	if l.frozen != net.Encoder {
		loss = graph.Add(encoder, head)
	}
	tally := graph.Store{Dst: l.losses, Value: graph.Add(graph.Const(l.losses), graph.Join(encoder, head))}
	l.network.Weights.PackAll()
	graph.Run(l.arena.Device, append(l.network.Weights.Gradient(l.optimizer.gradient, loss), tally)...)
	l.optimizer.step(rate, l.frozen)
	l.count++
}

// meanLosses returns the mean losses since it was last called.
func (l *learner) meanLosses() (encoder, head float64) {
	dev := l.arena.Device
	sums, count := device.Read(dev, l.losses), float64(max(l.count, 1))
	dev.Upload(l.losses, []float32{0, 0})
	l.count = 0
	return float64(sums[0]) / count, float64(sums[1]) / count
}

// lessons keeps recent batches on the device, so that each serves several steps. A GPU learns faster than
// its host can simulate.
type lessons struct {
	reuse int
	kept  []*lesson // newest last
	steps int
}

// gap is the number of new batches between two uses of one.
const gap = 16

// next returns the batch for the next step, which every reuse-th time is a fresh one.
func (p *lessons) next(fresh func() (*lesson, error)) (*lesson, error) {
	phase := p.steps % p.reuse
	p.steps++
	if phase == 0 {
		l, err := fresh()
		if err != nil {
			return nil, err
		}
		if p.kept = append(p.kept, l); len(p.kept) > (p.reuse-1)*gap+1 {
			p.kept[0].free()
			p.kept = p.kept[1:]
		}
	}
	return p.kept[len(p.kept)-1-phase*gap%len(p.kept)], nil
}

func (p *lessons) free() {
	for _, l := range p.kept {
		l.free()
	}
}
