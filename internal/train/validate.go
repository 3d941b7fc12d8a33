package train

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"snapmri/device"
	"snapmri/net"
	"snapmri/recon"
	"snapmri/sense"
)

// exam is a fixed set of undersampled images from the patients that training leaves out.
type exam []question

type question struct {
	problem *recon.Problem
	answer  []float32
}

// newExam undersamples count items, by x4 and x8 in turn.
func newExam(ctx context.Context, items []Item, count, workers int) (exam, error) {
	e := make(exam, count)
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range e {
		group.Go(func() error {
			accel, kind := 4<<(i%2), []string{"random", "equispaced_fraction"}[i/2%2]
			example, err := newExample(ctx, rand.New(rand.NewPCG(0, uint64(i))), items[i*len(items)/count], 224, func(cols int) ([]bool, error) {
				return sense.Mask(kind, strconv.Itoa(i), cols, float64(min(accel, max(1, cols/24))), 0) // narrow scans would lose their centre
			})
			if err == nil {
				e[i] = question{example.problem, example.full.RootSumOfSquares()}
			}
			return err
		})
	}
	return e, group.Wait()
}

// Score is how well a model reconstructs the validation images, as `recon` would.
type Score struct {
	// PSNR is the mean over images, in dB.
	PSNR float64 `json:"psnr"`
	// Ratio is the geometric mean of squared uncertainty over squared error: 1 is calibrated.
	Ratio float64 `json:"ratio"`
}

func (e exam) score(dev device.Device, model *net.Model) (s Score, err error) {
	r := recon.New(dev, model)
	defer r.Close()
	for i, q := range e {
		result, err := r.Run(q.problem, recon.Options{Image: i})
		if err != nil {
			return s, err
		}
		squared, predicted := 1e-300, 1e-300 // an empty image has neither
		for j, want := range q.answer {
			miss, spread := float64(result.Image[j]-want), float64(result.Uncertainty[j])
			squared, predicted = squared+miss*miss, predicted+spread*spread
		}
		peak := float64(slices.Max(q.answer))
		s.PSNR += 10 * math.Log10(1+peak*peak*float64(len(q.answer))/squared) / float64(len(e))
		s.Ratio += math.Log(predicted/squared) / float64(len(e))
	}
	s.Ratio = math.Exp(s.Ratio)
	return s, nil
}
