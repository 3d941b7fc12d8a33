// Package sweep undersamples fully sampled scans, reconstructs them by several methods, and reports how
// good the images are and whether their uncertainty can be trusted.
//
// Job scores one file and stores a record of it. Report then gathers the records, of any shard.
package sweep

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"snapmri/internal/metrics"
)

// Settings are the flags that decide the scores, under the flags' names. Accels, SNRs and Draws ascend.
type Settings struct {
	Accels []float64 `json:"accel"`
	// Masks is empty for the one that fastMRI uses for each scan.
	Masks []string `json:"mask"`
	// SNRs, in dB, ask for the SNaP paper's protocol.
	SNRs         []float64 `json:"snr"`
	Draws        []int     `json:"draws"`
	Steps        int       `json:"steps"`
	CGSteps      int       `json:"cg-steps"`
	CentreLines  int       `json:"center-lines"`
	Seed         uint64    `json:"seed"`
	Sigma        float64   `json:"sigma"`
	NoNoiseFloor bool      `json:"no-noise-floor"`
	// Noise is a file's fingerprint, and Model a hash.
	Noise string `json:"noise"`
	Model string `json:"model"`
}

// checkSame fails unless the file at path was made with these settings.
func (s Settings) checkSame(path string, then Settings) error {
	if reflect.DeepEqual(s, then) {
		return nil
	}
	var differences []string
	now, before := s.flags(), then.flags()
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if string(now[name]) != string(before[name]) {
			differences = append(differences, "--"+name)
		}
	}
	return madeOtherwise(path, "another "+strings.Join(differences, ", "))
}

func (s Settings) flags() (flags map[string]json.RawMessage) {
	text, _ := json.Marshal(s) // The numbers are finite.
	_ = json.Unmarshal(text, &flags)
	return flags
}

func madeOtherwise(path, how string) error {
	return fmt.Errorf("%s was made otherwise (%s); add --overwrite to replace it, or choose another --out", path, how)
}

// protocol is a way of acquiring, but for the acceleration.
type protocol struct {
	// mask is empty for fastMRI's choice.
	mask string
	// noisy tells whether snr applies.
	noisy bool
	snr   float64
}

// String is empty for the default protocol.
func (p protocol) String() string {
	var words []string
	if p.mask != "" {
		words = append(words, p.mask+" mask")
	}
	if p.noisy {
		words = append(words, fmt.Sprintf("SNR %g dB", p.snr))
	}
	return strings.Join(words, ", ")
}

// trial is one undersampling, which all methods share.
type trial struct {
	protocol
	accel float64
}

func (t trial) String() string {
	return strings.TrimSuffix(fmt.Sprintf("x%g, %v", t.accel, t.protocol), ", ")
}

func (s Settings) protocols() (protocols []protocol) {
	masks := s.Masks
	if len(masks) == 0 {
		masks = []string{""}
	}
	for _, mask := range masks {
		if len(s.SNRs) == 0 {
			protocols = append(protocols, protocol{mask: mask})
		}
		for _, snr := range s.SNRs {
			protocols = append(protocols, protocol{mask, true, snr})
		}
	}
	return protocols
}

func (s Settings) trials() (trials []trial) {
	for _, p := range s.protocols() {
		for _, accel := range s.Accels {
			trials = append(trials, trial{p, accel})
		}
	}
	return trials
}

// The methods' names.
const (
	snapmri    = "snapmri"
	zeroFilled = "zero-filled"
	tikhonov   = "sense"
	regressor  = "regressor"
	average    = "snap"
)

// method is a way to make an image. Only the samplers have draws.
type method struct {
	name  string
	draws int
}

func (m method) String() string {
	if m.name == average {
		return fmt.Sprintf("%s %d", m.name, m.draws)
	}
	return m.name
}

// product is the method that recon writes.
func (s Settings) product() method { return method{snapmri, slices.Max(s.Draws)} }

// cell is one trial by one method: a row of each file.
type cell struct {
	trial
	method
}

// cells lists a file's rows in order.
func (s Settings) cells() (cells []cell) {
	for _, t := range s.trials() {
		for _, m := range s.methods() {
			cells = append(cells, cell{t, m})
		}
	}
	return cells
}

func (s Settings) methods() []method {
	methods := []method{s.product(), {name: zeroFilled}, {name: tikhonov}, {name: regressor}}
	for _, draws := range s.Draws {
		methods = append(methods, method{average, draws})
	}
	return methods
}

// The figures that package metrics does not name.
const (
	trueAccel       = "true_accel"
	misfit          = "misfit"
	gainIndependent = "gain_theory_independent"
	seconds         = "seconds"
)

// figures lists the figures of a row, but for trueAccel.
func figures() []string {
	names := []string{
		metrics.PSNR, metrics.SSIM, metrics.NMSE,
		metrics.PSNR + metrics.InAnatomy, metrics.SSIM + metrics.InAnatomy, metrics.NMSE + metrics.InAnatomy,
		metrics.PixelRatio, metrics.RegionRatio, misfit, metrics.Gain, metrics.GainTheory, gainIndependent, metrics.Rank, seconds,
	}
	for _, level := range metrics.Levels {
		names = append(names, metrics.Coverage(level))
	}
	return names
}
