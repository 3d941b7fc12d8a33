package recon

import (
	"cmp"
	"fmt"

	"snapmri/device"
	"snapmri/net"
	"snapmri/sense"
)

// The limits of Options.
const (
	MaxDraws   = 4096
	MaxSteps   = 32
	MaxCGSteps = 1000
)

// Options are the settings of a reconstruction. A zero field takes its default.
type Options struct {
	// Draws is the number of posterior draws: 16 by default.
	Draws int
	// Steps is the number of MeanFlow steps per draw: 1 by default.
	Steps int
	// CGSteps is the most conjugate-gradient steps per solve: 20 by default.
	CGSteps int
	// Seed and Image, the slice's number in its file, fix the draws.
	Seed  uint64
	Image int
	// NoNoiseFloor leaves out the noise that a root sum of squares gathers from all coils.
	NoNoiseFloor bool
	// Each, if set, receives each draw in turn, Height x Width. An error ends the reconstruction.
	Each func(draw int, pixels []complex64) error
}

func (o Options) withDefaults() (Options, error) {
	o.Draws, o.Steps, o.CGSteps = cmp.Or(o.Draws, 16), cmp.Or(o.Steps, 1), cmp.Or(o.CGSteps, 20)
	if min(o.Draws, o.Steps, o.CGSteps) < 1 || o.Draws > MaxDraws || o.Steps > MaxSteps || o.CGSteps > MaxCGSteps {
		return o, fmt.Errorf("choose 1 to %d draws, 1 to %d steps and 1 to %d conjugate-gradient steps", MaxDraws, MaxSteps, MaxCGSteps)
	}
	return o, nil
}

// Result is one reconstructed image. Pixels are at row*Width + col, in the units of the root sum of squares
// of the orthonormal inverse transform of the k-space.
type Result struct {
	Height, Width int
	// Image is what a fully sampled scan is expected to show.
	Image []float32
	// Uncertainty is the root-mean-square difference expected from that scan.
	Uncertainty []float32
	// Accel is the number of lines in the band over the number measured.
	Accel float64
	// Noise is the thermal noise per real component.
	Noise float64
	// Misfit is the data's residual over the one that noise explains: about 1 or less when the model fits.
	Misfit float64
	// Flagged is set when Misfit exceeds MisfitLimit.
	Flagged bool
}

// MisfitLimit is the Misfit above which an image is flagged and its uncertainty is widened.
const MisfitLimit = 1.3

// Reconstructor holds a model on a device. One goroutine at a time may use it.
type Reconstructor struct {
	dev     device.Device
	model   net.Description
	network net.Network
}

// New copies the model to dev.
func New(dev device.Device, model *net.Model) *Reconstructor {
	return &Reconstructor{dev: dev, model: model.Description, network: model.Upload(dev)}
}

// Close releases the device's copy of the model. The device stays open.
func (r *Reconstructor) Close() { r.network.Weights.Free() }

// Run reconstructs one slice.
func (r *Reconstructor) Run(p *Problem, o Options) (*Result, error) {
	posterior, err := r.Encode(p, o)
	if err != nil {
		return nil, err
	}
	defer posterior.Free()
	return posterior.Sample(o)
}

// DefaultArchitecture returns the size of the built-in network.
func DefaultArchitecture() net.Architecture {
	return net.Architecture{Stages: 10, Widths: []int{16, 32, 64, 64}, HeadWidths: []int{32, 32, 32}, Hints: sense.HintChannels}
}
