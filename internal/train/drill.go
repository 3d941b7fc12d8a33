package train

import (
	"math/rand/v2"

	"snapmri/device"
	"snapmri/net"
	"snapmri/sense"
	"snapmri/snap"
)

// Drill takes training steps on one ready batch, for benchmarks and outside checks. Free it when done.
type Drill struct {
	learner *learner
	lesson  *lesson
}

// NewDrill uploads a model and a batch of strips, whose true images follow one another in truth.
func NewDrill(dev device.Device, model *net.Model, scans []sense.Scan, truth []complex64) *Drill {
	return &Drill{newLearner(dev, model, false), newLesson(dev, strips{scans, truth}, 0, model.Isotropic)}
}

// Step queues one step. Each has the same times, and the first learns from the source's first deviations.
func (d *Drill) Step(rate float64) { d.learner.learn(d.lesson, drillRandom(), rate) }

func drillRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// Times returns the times r and t of each deviation in a step, side by side.
func (d *Drill) Times() (pairs []float32) {
	random := drillRandom()
	for range headDraws * d.lesson.truth.N {
		r, t := snap.Times(random)
		pairs = append(pairs, r, t)
	}
	return pairs
}

// Outcome returns the encoder's and the head's loss, summed over all steps, the last step's clipped
// gradient, and the weights.
func (d *Drill) Outcome() (losses, gradient, weights []float32) {
	l, dev := d.learner, d.learner.arena.Device
	return device.Read(dev, l.losses), device.Read(dev, l.optimizer.gradient), device.Read(dev, l.network.Weights.Flat)
}

// Free releases the device's memory.
func (d *Drill) Free() {
	d.lesson.free()
	d.learner.free()
}
