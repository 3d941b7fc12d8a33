// Package train teaches the network from fully sampled k-space, real or simulated from magnitude images.
package train

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"snapmri/device"
	"snapmri/net"
)

// Recipe holds the settings that decide what a run learns. A run resumes only under the same ones.
type Recipe struct {
	// A run lasts Steps steps or, if that is zero, for Time.
	Steps int
	Time  time.Duration
	// A step sees Batch strips of Rows rows, and each batch serves Reuse steps.
	Batch, Rows, Reuse int
	// Rate is the peak learning rate.
	Rate float64
	Seed uint64
	// HeadOnly freezes the encoder.
	HeadOnly bool
}

// Config is a training run.
type Config struct {
	Recipe
	// Workers is the number of cores that simulate.
	Workers int
	// Every is the time between reports and checkpoints, and Validation the number of images that each scores.
	Every      time.Duration
	Validation int
	// Pause, if not zero, ends this piece of the run with ErrPaused after that long.
	Pause time.Duration
	// Checkpoint stores a model that the run can resume from.
	Checkpoint func(*net.Model) error
	Report     func(Progress)
}

// Progress is the state of a run at a checkpoint.
type Progress struct {
	Step int `json:"step"`
	// EncoderLoss and HeadLoss are means since the last report.
	EncoderLoss float64 `json:"encoder_loss"`
	HeadLoss    float64 `json:"head_loss"`
	Score
	PerSecond float64 `json:"strips_per_second"`
	// Starved is the share of the time spent waiting for the simulation.
	Starved     float64 `json:"waiting"`
	SecondsLeft float64 `json:"seconds_left"`
}

// ErrPaused means that a run stopped at a checkpoint, as Config.Pause asked.
var ErrPaused = errors.New("paused")

// Plan returns a digest of a run, from its starting model, its data and its recipe.
func Plan(start *net.Model, data *Data, r Recipe) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, start.Hash(), slices.Sorted(slices.Values(data.Fingerprints)), r)))
}

// warmup is the number of steps over which the rate rises. A checkpoint holds no optimiser state,
// which a resumed run builds up again in as many steps.
const warmup = 100

// done returns the share of the run that lies behind.
func (r Recipe) done(run *net.Run) float64 {
	if r.Steps > 0 {
		return float64(run.Steps) / float64(r.Steps)
	}
	return run.Seconds / r.Time.Seconds()
}

// rate returns the learning rate, which falls linearly to zero over the last 60% of the run.
func (r Recipe) rate(run *net.Run, sinceStart int) float64 {
	return r.Rate * min(1, float64(sinceStart+1)/warmup, (1-r.done(run))/0.6)
}

// Run trains model, whose Run field says how far it has come, and changes it in place.
// After any error, the last checkpoint is the one to keep.
func Run(ctx context.Context, dev device.Device, model *net.Model, data *Data, c Config) error {
	began := time.Now()
	training, validation, err := split(data.Items)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The spread changes with the weights, so an earlier calibration no longer holds.
	model.Calibration, model.Seen = nil, slices.Compact(slices.Sorted(slices.Values(slices.Concat(model.Seen, data.Scans))))
	t := &trainer{Config: c, dev: dev, model: model, lessons: lessons{reuse: c.Reuse}, learner: newLearner(dev, model, c.HeadOnly)}
	defer t.learner.free()
	defer t.lessons.free()
	if t.exam, err = newExam(ctx, validation, c.Validation, c.Workers); err != nil {
		return err
	}
	t.feed = newFeed(ctx, training, c, uint64(model.Steps))
	t.random = rand.New(rand.NewPCG(^c.Seed, uint64(model.Steps)))
	if t.first, err = t.exam.score(dev, model); err != nil {
		return err
	}
	c.Report(Progress{Step: model.Run.Steps, Score: t.first})

	for c.done(model.Run) < 1 {
		stint := c.Every
		if c.Pause > 0 {
			if stint = min(stint, c.Pause-time.Since(began)); stint <= 0 && t.learner.optimizer.steps > 0 {
				return ErrPaused
			}
		}
		if err := t.stint(ctx, stint); err != nil {
			return err
		}
	}
	model.Run = nil
	return nil
}

// trainer is the state of one piece of a run.
type trainer struct {
	Config
	dev     device.Device
	model   *net.Model
	learner *learner
	feed    *feed
	lessons lessons
	random  *rand.Rand
	exam    exam
	first   Score // before this piece
}

// collapse is the loss of validation PSNR, in dB, that counts as divergence.
const collapse = 4

// stint trains for about the given time, then validates, reports and stores a checkpoint.
func (t *trainer) stint(ctx context.Context, length time.Duration) error {
	run, before, began := t.model.Run, *t.model.Run, time.Now()
	var starved time.Duration
	fresh := func() (*lesson, error) {
		asked := time.Now()
		b, err := t.feed.next(ctx)
		if starved += time.Since(asked); err != nil {
			return nil, err
		}
		return newLesson(t.dev, b, t.random.Uint64(), t.model.Isotropic), nil
	}
	for t.done(run) < 1 && (run.Steps == before.Steps || time.Since(began) < length) && ctx.Err() == nil {
		b, err := t.lessons.next(fresh)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		t.learner.learn(b, t.random, t.rate(run, t.learner.optimizer.steps))
		run.Steps, run.Seconds = run.Steps+1, before.Seconds+time.Since(began).Seconds()
		t.model.Steps++
	}

	p := Progress{Step: run.Steps}
	p.EncoderLoss, p.HeadLoss = t.learner.meanLosses()
	t.dev.Download(t.model.Values, t.learner.network.Weights.Flat)
	if err := t.dev.Err(); err != nil {
		return fmt.Errorf("%w; try a smaller --batch", err)
	}
	took := time.Since(began).Seconds()
	p.PerSecond, p.Starved = float64((run.Steps-before.Steps)*t.Batch)/took, starved.Seconds()/took
	p.SecondsLeft = math.Round(max(0, 1-t.done(run)) / max(t.done(run), 1e-9) * run.Seconds)
	var err error
	if p.Score, err = t.exam.score(t.dev, t.model); err != nil || !(p.PSNR > t.first.PSNR-collapse) || math.IsInf(p.Ratio, 0) {
		return fmt.Errorf("training diverged by step %d: validation PSNR went from %.1f to %.1f dB; try a lower --rate",
			run.Steps, t.first.PSNR, p.PSNR)
	}
	t.Report(p)
	return errors.Join(t.Checkpoint(t.model), ctx.Err())
}
