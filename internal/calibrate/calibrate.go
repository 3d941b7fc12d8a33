// Package calibrate fits a model's uncertainty scale, at each acceleration, to fully sampled scans.
//
// The uncertainty is not proportional to the scale, because the thermal noise is its floor. So Fit
// reconstructs the scans, corrects the scale, and repeats until the coverage that it measures is the one asked for.
package calibrate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"snapmri/internal/batch"
	"snapmri/internal/pipeline"
	"snapmri/net"
)

// Fit refuses fewer than MinPatients, and with fewer than GoodPatients its result is rough.
const (
	MinPatients  = 3
	GoodPatients = 10
)

const (
	maxPasses = 10
	// The coverage must come this near, as a share of what is left uncovered, or within leastTolerance.
	tolerance, leastTolerance = 0.02, 0.0003
	// A scale stays within this factor of 1. A model that needs more does not suit the scans.
	scaleLimit = 50.0
)

// Config says what to fit, and how to run a pass.
type Config struct {
	// Accels ascend. Coverage is the share of the anatomy that intervals of that level should cover.
	Accels   []float64
	Coverage float64
	// Settings are recon's, but for the acceleration.
	Settings pipeline.Settings
	Plan     pipeline.Plan
	Scans    *pipeline.Scans
	// Batch runs job over the inputs in pass number, from 1. Inputs that fail are no error.
	Batch func(number int, inputs []batch.Input, job batch.Job) error
}

// Result describes a fit.
type Result struct {
	// Patients counts a file that names no patient as one.
	Files    int `json:"files"`
	Patients int `json:"patients"`
	// Seen counts the files that the starting model had been trained or calibrated on.
	Seen   int     `json:"seen"`
	Passes int     `json:"passes"`
	Accels []Accel `json:"accels"`
}

// Accel is the fit at one acceleration. Patients weigh equally in every coverage.
type Accel struct {
	Accel float64 `json:"accel"`
	Scale float64 `json:"scale"`
	// Before and After are the coverages of the starting model and of the new one.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// LeftOut is the mean coverage of a patient under the scale that the others give. Lowest and Highest are its range.
	LeftOut float64 `json:"left_out"`
	Lowest  float64 `json:"lowest"`
	Highest float64 `json:"highest"`
	// Quiet is set where the thermal noise alone covers more than was asked, so that the scale was left alone.
	Quiet bool `json:"noise_covers,omitempty"`

	// shortfall is the logarithm of the factor that the uncertainty still needs.
	shortfall float64
}

// Fit returns a calibrated copy of start, which shares its weights.
func Fit(start *net.Model, inputs []batch.Input, c Config) (*net.Model, *Result, error) {
	if len(inputs) < MinPatients {
		return nil, nil, tooFew(len(inputs), len(inputs))
	}
	model, result := *start, &Result{Accels: make([]Accel, len(c.Accels))}
	model.Run = nil
	for {
		result.Passes++
		p := &pass{Config: &c, engine: pipeline.NewEngine(c.Plan, &model), first: result.Passes == 1, files: map[string]*file{}}
		err := c.Batch(result.Passes, inputs, p.run)
		p.engine.Close()
		if err != nil {
			return nil, nil, err
		}
		inputs = slices.DeleteFunc(slices.Clone(inputs), func(in batch.Input) bool { return p.files[in.Path] == nil })
		patients, fingerprints := byPatient(p.files)
		if len(patients) < MinPatients {
			return nil, nil, tooFew(len(inputs), len(patients))
		}
		corrections, unsettled := c.assess(result, patients, model.Description)
		switch {
		case unsettled == nil:
			result.Files, result.Patients = len(fingerprints), len(patients)
			model.Seen = slices.Compact(slices.Sorted(slices.Values(slices.Concat(start.Seen, fingerprints))))
			result.Seen = len(start.Seen) + len(fingerprints) - len(model.Seen)
			return &model, result, nil
		case result.Passes == maxPasses || unsettled.Scale >= scaleLimit && unsettled.shortfall > 0:
			return nil, nil, fmt.Errorf("at x%g the coverage is %.3f, not %g, even with a scale of %.3g, so no model was written; check the scans with snapmri sweep, or train on them",
				unsettled.Accel, unsettled.After, c.Coverage, unsettled.Scale)
		}
		model.Calibration = correct(model.Description, corrections)
	}
}

func tooFew(files, patients int) error {
	return fmt.Errorf("too few files to calibrate and check the result (usable files: %d, patients: %d); give fully sampled scans of at least %d patients, and better %d",
		files, patients, MinPatients, GoodPatients)
}

// byPatient returns each patient's histograms, with a total of 1, and the files' fingerprints. Copies count once.
func byPatient(files map[string]*file) (patients [][]histogram, fingerprints []string) {
	pooled, counted := map[string][]histogram{}, map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		f := files[path]
		if counted[f.fingerprint] {
			continue
		}
		counted[f.fingerprint] = true
		patient := cmp.Or(f.patient, f.fingerprint)
		if pooled[patient] == nil {
			pooled[patient] = make([]histogram, len(f.errors))
		}
		for k := range f.errors {
			pooled[patient][k].addScaled(1, &f.errors[k])
		}
	}
	for _, patient := range slices.Sorted(maps.Keys(pooled)) {
		shares := make([]histogram, len(pooled[patient]))
		for k, h := range pooled[patient] {
			shares[k].addScaled(1/h.total(), &h)
		}
		patients = append(patients, shares)
	}
	return patients, slices.Collect(maps.Keys(counted))
}

// assess enters a pass in result. It returns the factor that each scale still needs, and an acceleration at
// which the coverage is not yet right, or nil.
func (c *Config) assess(result *Result, patients [][]histogram, model net.Description) (corrections []net.Calibration, unsettled *Accel) {
	for k, accel := range c.Accels {
		var all histogram
		for _, patient := range patients {
			all.addScaled(1, &patient[k])
		}
		a := &result.Accels[k]
		last := *a
		*a = Accel{Accel: accel, Scale: model.Scale(accel), Before: last.Before, After: all.coverage(1), Lowest: 1,
			Quiet: all.coverage(0) >= c.Coverage, shortfall: math.Log(all.factor(c.Coverage))}
		if result.Passes == 1 {
			a.Before = a.After
		}
		for _, patient := range patients {
			others := all
			others.addScaled(-1, &patient[k])
			coverage := patient[k].coverage(others.factor(c.Coverage))
			a.LeftOut, a.Lowest, a.Highest = a.LeftOut+coverage/float64(len(patients)), min(a.Lowest, coverage), max(a.Highest, coverage)
		}
		corrections = append(corrections, net.Calibration{Accel: accel, Scale: a.correction(last)})
		if !a.Quiet && math.Abs(a.After-c.Coverage) > max(tolerance*(1-c.Coverage), leastTolerance) {
			unsettled = a
		}
	}
	return corrections, unsettled
}

// correction returns the next factor on the scale, by the secant method. The uncertainty follows the scale
// the more slowly, the more of it is thermal noise.
func (a *Accel) correction(last Accel) float64 {
	slope := 1.0
	if step := math.Log(a.Scale / last.Scale); last.Scale > 0 && math.Abs(step) > 0.01 {
		slope = min(max((last.shortfall-a.shortfall)/step, 0.25), 1)
	}
	// A nearly flat secant would overshoot by far.
	reach := max(math.Abs(a.shortfall), math.Log(3))
	return math.Exp(min(max(a.shortfall/slope, -reach), reach))
}

// correct multiplies the model's curve of scales by the curve of corrections, so that it keeps its shape at
// accelerations that were not measured.
func correct(model net.Description, corrections []net.Calibration) (curve []net.Calibration) {
	var accels []float64
	for _, c := range slices.Concat(model.Calibration, corrections) {
		accels = append(accels, c.Accel)
	}
	slices.Sort(accels)
	for _, accel := range slices.Compact(accels) {
		scale := model.Scale(accel) * net.Description{Calibration: corrections}.Scale(accel)
		curve = append(curve, net.Calibration{Accel: accel, Scale: min(max(scale, 1/scaleLimit), scaleLimit)})
	}
	return curve
}
