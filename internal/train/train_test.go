package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/internal/graph"
	"snapmri/internal/phantom"
	"snapmri/internal/simd"
	"snapmri/ismrmrd"
	"snapmri/net"
	"snapmri/sense"
	"snapmri/snap"
)

func TestSplitKeepsPatientsWhole(t *testing.T) {
	var items []Item
	for i := range 400 {
		items = append(items, Item{Patient: fmt.Sprint("p", i%37)})
	}
	training, validation, err := split(items)
	if err != nil || len(training)+len(validation) != 400 || len(validation) < 10 || len(validation) > 20 {
		t.Fatalf("split into %d and %d: %v", len(training), len(validation), err)
	}
	for _, held := range validation {
		if slices.ContainsFunc(training, func(i Item) bool { return i.Patient == held.Patient }) {
			t.Fatalf("%s is on both sides", held.Patient)
		}
	}
	if _, _, err := split(items[:1]); err == nil {
		t.Error("one patient was split")
	}
}

// The whole encoder, solves included, against finite differences.
func TestEncoderGradientPassesThroughTheSolves(t *testing.T) {
	dev := cpu.NewWith(1, min(simd.Best(), simd.AVX512))
	defer dev.Close()
	b := discStrip(t)
	b.scans[0].Thermal = 0.2 // a large λ makes the short solves exact
	lesson, model := newLesson(dev, b, 1, false), roughModel()
	loss := func(n net.Network) *graph.Node {
		return graph.Mean(graph.Square(graph.Sub(snap.NewFlow(lesson.source, n).Mean, lesson.truth)), graph.Total)
	}
	network := model.Upload(dev)
	flat := (&graph.Arena{Device: dev}).Zeros(network.Weights.Flat.Shape)
	graph.Run(dev, network.Weights.Gradient(flat, loss(network))...)
	layers := model.Layers()
	first := layers[slices.IndexFunc(layers, func(l graph.Layer) bool { return l.Name == "encoder.0.out" })]
	g, norm := first.Of(device.Read(dev, flat)), 0.0
	for _, v := range g {
		norm = math.Hypot(norm, float64(v))
	}
	at := func(h float64) float64 {
		moved := roughModel()
		for i, v := range g {
			first.Of(moved.Values)[i] += v * float32(h/norm)
		}
		return float64(graph.Read(dev, loss(moved.Upload(dev)))[0][0])
	}
	if want := (at(0.01) - at(-0.01)) / 0.02; !(math.Abs(norm/want-1) < 0.02) {
		t.Errorf("the slope is %g, and %g by finite differences", norm, want)
	}
}

func discStrip(t *testing.T) strips {
	e, err := newExample(t.Context(), rand.New(rand.NewPCG(1, 1)), disc("a"), 32, func(cols int) ([]bool, error) {
		return sense.Mask("equispaced", "a", cols, 3, 8)
	})
	if err != nil {
		t.Fatal(err)
	}
	return strips{scans: []sense.Scan{e.problem.Scan.Strip(30, 33)}, truth: e.problem.Truth(e.full)[30*32*device.Sets : 33*32*device.Sets]}
}

// roughModel is tinyModel with no layer at zero.
func roughModel() *net.Model {
	model := tinyModel()
	for i := range model.Values {
		model.Values[i] += 0.02 * float32(math.Sin(float64(i)))
	}
	return model
}

// scanned is a training item that is k-space already.
func scanned(seed uint64) Item {
	s := phantom.Options{Height: 48, Width: 96, Slices: 1, Coils: 4, Oversampling: 1, Noise: 0.01, Seed: seed}.Slice(0)
	return Item{Patient: fmt.Sprint(seed), Cols: s.Cols, Slice: func(context.Context, *rand.Rand, int) (*ismrmrd.Slice, error) { return s, nil }}
}

func tinyRun(t *testing.T, model *net.Model, change func(*Config)) (reports []Progress, checkpoints int, err error) {
	dev := cpu.New(1)
	defer dev.Close()
	c := Config{
		Recipe: Recipe{Steps: 300, Batch: 2, Rows: 16, Reuse: 2, Rate: 4e-3}, Workers: 1, Every: time.Hour, Validation: 2,
		Checkpoint: func(*net.Model) error { checkpoints++; return nil },
		Report:     func(p Progress) { reports = append(reports, p) },
	}
	if change(&c); model.Run == nil {
		model.Run = new(net.Run)
	}
	err = Run(t.Context(), dev, model, &Data{Items: []Item{scanned(1), scanned(2)}}, c)
	return reports, checkpoints, err
}

func TestTrainingImprovesTheValidationImages(t *testing.T) {
	model := tinyModel()
	reports, _, err := tinyRun(t, model, func(*Config) {})
	if err != nil {
		t.Fatal(err)
	}
	if first, last := reports[0], reports[len(reports)-1]; !(last.PSNR > first.PSNR+0.5) || model.Steps != 300 || model.Run != nil {
		t.Errorf("%d steps led from %+v to %+v", model.Steps, first.Score, last.Score)
	}
}

func TestWorkersDoNotChangeTheResult(t *testing.T) {
	var models [2]*net.Model
	for i := range models {
		models[i] = tinyModel()
		if _, _, err := tinyRun(t, models[i], func(c *Config) { c.Steps, c.Validation, c.Rows, c.Workers = 6, 1, 64, 1+2*i }); err != nil {
			t.Fatal(err)
		}
	}
	if models[0].Hash() != models[1].Hash() {
		t.Error("one and three workers gave different weights")
	}
}

func TestPausedRunGoesOnWithItsEncoderFrozen(t *testing.T) {
	model, start := tinyModel(), tinyModel()
	for piece, want := range []error{ErrPaused, ErrPaused, nil} {
		_, checkpoints, err := tinyRun(t, model, func(c *Config) { c.Steps, c.Validation, c.HeadOnly, c.Pause = 3, 1, true, 1 })
		if !errors.Is(err, want) || checkpoints != 1 || model.Steps != piece+1 {
			t.Fatalf("piece %d ended at step %d after %d checkpoints: %v", piece, model.Steps, checkpoints, err)
		}
	}
	for _, l := range model.Layers() {
		if same := slices.Equal(l.Of(model.Values), l.Of(start.Values)); l.Name == "head.out" && same || l.Part() == net.Encoder && !same {
			t.Errorf("%s is unchanged: %t", l.Name, same)
		}
	}
}
