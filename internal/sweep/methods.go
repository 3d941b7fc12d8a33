package sweep

import (
	"context"
	"math"
	"slices"
	"time"

	"snapmri/internal/metrics"
	"snapmri/recon"
)

// attempt is one slice under one trial: the images of all methods, from one pass of the encoder.
type attempt struct {
	Settings
	options recon.Options
	problem *recon.Problem

	result *recon.Result
	// images are cropped as metrics.Square does.
	images map[method][]float32
	times  map[method]time.Duration
	draws  *metrics.Draws
	misfit float64
}

// reconstruct runs every method on image i, whose problem took the time prepared.
func (v *volume) reconstruct(ctx context.Context, problem *recon.Problem, prepared time.Duration, i int, reference *metrics.Reference) (*attempt, error) {
	a := &attempt{Settings: v.Settings, problem: problem, draws: reference.NewDraws(),
		images: map[method][]float32{}, times: map[method]time.Duration{},
		options: recon.Options{Draws: v.product().draws, Steps: v.Steps, CGSteps: v.CGSteps, Seed: v.Seed, Image: i,
			// The reference of the paper's protocol has no noise floor.
			NoNoiseFloor: v.NoNoiseFloor || len(v.SNRs) > 0}}
	a.keep(method{name: zeroFilled}, problem.ZeroFilled())
	return a, v.Engine.Do(ctx, v.task, func(r *recon.Reconstructor) error { return a.run(r, prepared) })
}

func (a *attempt) keep(m method, image []float32) {
	a.images[m] = metrics.Square(image, a.problem.Width)
}

// run does the device's share. prepared is the time that the host's took.
func (a *attempt) run(r *recon.Reconstructor, prepared time.Duration) error {
	start := time.Now()
	posterior, err := r.Encode(a.problem, a.options)
	if err != nil {
		return err
	}
	defer posterior.Free()
	a.keep(method{name: regressor}, posterior.Regressor())
	encoded := prepared + time.Since(start)
	a.times[method{name: regressor}] = encoded
	a.keep(method{name: tikhonov}, posterior.Sense(a.CGSteps))

	// The spread needs whole pairs, and enough of them. Usually those are recon's own draws.
	options, product := a.options, a.product()
	options.Draws = max(metrics.MinDraws, product.draws+product.draws%2)
	spent := encoded // but for the scoring
	score := func(draw int, magnitudes []float32) {
		spent += time.Since(start)
		a.draws.Add(metrics.Square(magnitudes, a.problem.Width))
		if m := (method{average, draw + 1}); slices.Contains(a.Draws, m.draws) {
			a.images[m], a.times[m] = a.draws.Average(), spent
		}
		start = time.Now()
	}
	start = time.Now()
	if a.result, a.misfit, err = posterior.Study(options, score); err == nil && options.Draws != product.draws {
		spent, start = encoded, time.Now()
		a.result, err = posterior.Sample(a.options)
	}
	if err == nil {
		a.times[product] = spent + time.Since(start)
		a.keep(product, a.result.Image)
	}
	return err
}

// scores returns the figures of each method in turn.
func (a *attempt) scores(reference *metrics.Reference) (all []metrics.Scores) {
	for _, m := range a.methods() {
		s := reference.Quality(a.images[m])
		if len(a.SNRs) > 0 { // Each slice is scored alone.
			for name, score := range s {
				s[name] = metrics.Mean(score.Value())
			}
		}
		s[trueAccel] = metrics.Mean(a.result.Accel)
		if spent, timed := a.times[m]; timed {
			s[seconds] = metrics.Mean(spent.Seconds())
		}
		if m.draws > 0 {
			s.Add(a.trust(m))
		}
		all = append(all, s)
	}
	return all
}

func (a *attempt) trust(m method) (s metrics.Scores) {
	if m.name == average {
		s = a.draws.Trust(a.images[m], nil, m.draws)
		s[gainIndependent] = metrics.Mean(10 * math.Log10(2*float64(m.draws)/float64(m.draws+1)))
	} else {
		// The encoder steadies recon's image, which leaves it next to no sampling noise, unless it is a lone draw.
		averaged := metrics.Exact
		if m.draws == 1 {
			averaged = 1
		}
		s = a.draws.Trust(a.images[m], metrics.Square(a.result.Uncertainty, a.problem.Width), averaged)
	}
	s[misfit] = metrics.Mean(a.misfit)
	return s
}
