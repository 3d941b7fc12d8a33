package main

import (
	"fmt"

	"snapmri/internal/phantom"
	"snapmri/ismrmrd"
	"snapmri/recon"
	"snapmri/sense"
)

// The defaults of recon.
const (
	draws   = 16
	cgSteps = 20
)

// scene is a phantom and the way it is undersampled.
type scene struct {
	name                 string
	height, width, coils int
	accel                float64
	mask                 string
	folded               bool // the field of view is half the head's width
}

var scenes = map[string]scene{
	"brain": {height: 320, width: 320, coils: 16, accel: 8, mask: "equispaced_fraction"},
	"knee":  {height: 320, width: 368, coils: 15, accel: 4, mask: "random"},
	// Odd sizes and a second set of maps, for checks.
	"wrapped": {height: 75, width: 186, coils: 8, accel: 2, mask: "random", folded: true},
}

func (s scene) String() string {
	return fmt.Sprintf("%s (%d coils, %d x %d, x%g)", s.name, s.coils, s.height, s.cols(), s.accel)
}

func (s scene) cols() int {
	if s.folded {
		return s.width / 2
	}
	return s.width
}

func (s scene) phantom(slices int) phantom.Options {
	o := phantom.Default()
	o.Height, o.Width, o.Coils, o.Slices = s.height, s.width, s.coils, slices
	return o
}

// file is the name of the scene's scan, which seeds its mask.
func (s scene) file() string { return s.name + ".h5" }

func (s scene) measured() ([]bool, error) { return sense.Mask(s.mask, s.file(), s.cols(), s.accel, 0) }

// full returns a fully sampled slice.
func (s scene) full() *ismrmrd.Slice {
	full := s.phantom(1).Slice(0)
	if s.folded {
		cols := s.cols()
		for i := range len(full.KSpace) / 2 {
			full.KSpace[i] = full.KSpace[2*i+1]
		}
		full.KSpace, full.Measured = full.KSpace[:len(full.KSpace)/2], full.Measured[:cols]
		full.Cols, full.Width, full.Band = cols, cols, [2]int{0, cols}
	}
	return full
}

// prepare undersamples a slice and estimates its coils.
func (s scene) prepare(full *ismrmrd.Slice) (*recon.Problem, error) {
	mask, err := s.measured()
	if err != nil {
		return nil, err
	}
	return recon.Prepare(full.Undersample(mask), 0)
}
