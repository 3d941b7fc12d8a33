package net

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"snapmri/device"
	"snapmri/internal/graph"
)

// Model is a network's weights, with all that its file says about them.
type Model struct {
	Description
	// Values holds the weights, as Layers lays them out.
	Values []float32
}

// Description is everything in a model file but the weights.
type Description struct {
	Architecture Architecture `json:"architecture"`
	// Isotropic marks a head trained from the source N(m, τ²I), as an ablation of SNaP's.
	Isotropic bool `json:"isotropic,omitempty"`
	// Steps counts the training steps behind the weights.
	Steps int `json:"steps"`
	// Calibration holds the uncertainty's scale at some accelerations, in ascending order.
	Calibration []Calibration `json:"calibration,omitempty"`
	// Seen holds the fingerprints of the k-space files that the model was trained or calibrated on.
	Seen []string `json:"seen,omitempty"`
	// Run is set in a checkpoint, and says how far its training run has come.
	Run *Run `json:"run,omitempty"`
}

// Calibration multiplies the draws' spread by Scale at one acceleration.
type Calibration struct {
	Accel float64 `json:"accel"`
	Scale float64 `json:"scale"`
}

// Run is the progress of a training run.
type Run struct {
	// Plan is a digest of the run's data and settings.
	Plan    string  `json:"plan"`
	Steps   int     `json:"steps"`
	Seconds float64 `json:"seconds"`
}

// New returns an untrained model.
func New(a Architecture, seed uint64) *Model {
	return &Model{Description: Description{Architecture: a}, Values: a.layout().Initial(seed)}
}

// Layers returns the layout of Values.
func (m *Model) Layers() graph.Layout { return m.Architecture.layout() }

// Upload copies the weights to d. Free the network's Weights when done.
func (m *Model) Upload(d device.Device) Network {
	return Network{m.Architecture, m.Layers().Upload(d, m.Values)}
}

// Hash returns a digest of the weights and their description, in hexadecimal.
func (m *Model) Hash() string {
	description, _ := json.Marshal(m.Description) // fails only on a NaN, which check refuses
	return digest(string(description), m.Values)
}

func digest(description string, values []float32) string {
	h := sha256.New()
	h.Write([]byte(description))
	h.Write(bytesOf(values))
	return fmt.Sprintf("%x", h.Sum(nil))
}

// Scale returns the calibration's factor at an acceleration: linear in its logarithm between the calibrated
// ones, and constant beyond them.
func (d Description) Scale(accel float64) float64 {
	c := d.Calibration
	i := slices.IndexFunc(c, func(c Calibration) bool { return c.Accel >= accel })
	switch {
	case len(c) == 0:
		return 1
	case i == 0:
		return c[0].Scale
	case i < 0:
		return c[len(c)-1].Scale
	}
	share := math.Log(accel/c[i-1].Accel) / math.Log(c[i].Accel/c[i-1].Accel)
	return c[i-1].Scale + share*(c[i].Scale-c[i-1].Scale)
}

// Describe returns a few lines about the model for a user.
func (m *Model) Describe() string {
	a := m.Architecture
	lines := []string{
		fmt.Sprintf("hash         %s", m.Hash()),
		fmt.Sprintf("weights      %d, after %d training steps", len(m.Values), m.Steps),
		fmt.Sprintf("encoder      %d stages of widths %v", a.Stages, a.Widths),
		fmt.Sprintf("head         widths %v", a.HeadWidths),
	}
	if m.Isotropic {
		lines = append(lines, "source       isotropic")
	}
	for _, c := range m.Calibration {
		lines = append(lines, fmt.Sprintf("calibration  uncertainty times %.3f at x%g", c.Scale, c.Accel))
	}
	return strings.Join(lines, "\n")
}

// ResetHead gives the model an untrained head.
func (m *Model) ResetHead(seed uint64) {
	layers := m.Layers()
	fresh := layers.Initial(seed)
	for _, l := range layers {
		if l.Part() == Head {
			copy(l.Of(m.Values), l.Of(fresh))
		}
	}
}
