package train

import (
	"math"
	"math/rand/v2"
	"testing"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/device/cuda/cudatest"
	"snapmri/net"
	"snapmri/recon"
	"snapmri/sense"
)

// disc is a training item: a disc with stripes.
func disc(patient string) Item {
	const side = 64
	pixels := make([]float32, side*side)
	for i := range pixels {
		if y, x := float64(i/side-side/2), float64(i%side-side/2); math.Hypot(y, x) < 26 {
			pixels[i] = float32(1 + 0.4*math.Sin(x/2)*math.Cos(y/3))
		}
	}
	return simulated(patient, side, side, pixels)[0]
}

func tinyModel() *net.Model {
	return net.New(net.Architecture{Stages: 2, Widths: []int{16, 16}, HeadWidths: []int{16}, Hints: sense.HintChannels}, 1)
}

func TestGPULearnsAsTheCPUDoes(t *testing.T) {
	gpu, reference := cudatest.Open(t), cpu.New(1)
	defer reference.Close()
	if err := recon.Check(gpu, reference); err != nil {
		t.Fatal(err)
	}
	b, model := discStrip(t), roughModel()
	var gradients, weights [2][]float32
	for i, d := range []device.Device{gpu, reference} {
		l := newLearner(d, model, false)
		l.learn(newLesson(d, b, 1, false), rand.New(rand.NewPCG(2, 2)), 1e-2)
		gradients[i], weights[i] = device.Read(d, l.optimizer.gradient), device.Read(d, l.network.Weights.Flat)
		for j, v := range model.Values {
			weights[i][j] -= v
		}
	}
	if g, w := cosine(gradients), cosine(weights); !(g > 0.999 && w > 0.9) {
		t.Errorf("the devices' gradients have a cosine of %g, and their updates of %g", g, w)
	}
}

func cosine(v [2][]float32) float64 {
	var ab, aa, bb float64
	for i, a := range v[0] {
		ab, aa, bb = ab+float64(a*v[1][i]), aa+float64(a*a), bb+float64(v[1][i]*v[1][i])
	}
	return ab / math.Sqrt(aa*bb)
}
