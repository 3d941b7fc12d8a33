package sweep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"snapmri/device"
	"snapmri/internal/batch"
	"snapmri/internal/fft"
	"snapmri/internal/metrics"
	"snapmri/internal/pipeline"
	"snapmri/internal/reader"
	"snapmri/ismrmrd"
	"snapmri/recon"
)

// Scan is an open, fully sampled scan.
type Scan struct {
	*reader.File
	name string
	// stored tells whether the file's own target is the reference.
	stored bool
}

// Ignored is the error for a file that is no scan and no mistake either. It holds the reason.
type Ignored string

func (i Ignored) Error() string { return string(i) }

// Open opens an input, and refuses one that is already undersampled.
func Open(ctx context.Context, scans *pipeline.Scans, in batch.Input) (*Scan, error) {
	f, err := scans.Open(ctx, in)
	if in.Searched && errors.Is(err, ismrmrd.ErrResult) {
		return nil, Ignored("it is a result, not a scan")
	}
	if err != nil {
		return nil, err
	}
	s := &Scan{File: f, name: filepath.Base(in.Path)}
	switch {
	case f.Adjustment:
		err = Ignored("it holds only noise or other adjustment scans")
	case f.Accel > 1:
		err = undersampled(f.Accel)
	case f.HasTarget:
		err = s.checkTarget(ctx)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return s, nil
}

func undersampled(accel float64) error {
	return fmt.Errorf("it is already undersampled (x%.3g), so there is no reference to compare with; give fully sampled scans", accel)
}

// checkTarget accepts the stored target unless it is another image than the k-space's, as in other units.
func (s *Scan) checkTarget(ctx context.Context) error {
	middle := len(s.Images) / 2
	_, own, err := s.Read(ctx, middle)
	if err != nil {
		return err
	}
	target, err := s.Target(ctx, middle)
	var miss, energy float64
	for i := 0; err == nil && i < len(own); i++ {
		difference := float64(own[i] - target[i])
		miss, energy = miss+difference*difference, energy+float64(own[i])*float64(own[i])
	}
	if s.stored = miss <= 0.01*energy; !s.stored {
		s.Notes = append(s.Notes, "The stored target is not the image of the k-space, so the root sum of squares is the reference.")
	}
	return err
}

// Read returns the k-space of image i and its reference, Height x Width.
func (s *Scan) Read(ctx context.Context, i int) (full *ismrmrd.Slice, reference []float32, err error) {
	if full, err = s.Slice(ctx, i); err != nil {
		return nil, nil, err
	}
	if full.Accel() > 1 && slices.Contains(full.Measured, true) {
		return nil, nil, undersampled(full.Accel())
	}
	if !s.stored {
		return full, full.RootSumOfSquares(), nil
	}
	reference, err = s.target(ctx, i)
	return full, reference, err
}

func (s *Scan) target(ctx context.Context, i int) ([]float32, error) {
	target, err := s.Target(ctx, i)
	if slices.ContainsFunc(target, func(v float32) bool { return !(v >= 0 && v <= math.MaxFloat32) }) {
		return nil, fmt.Errorf("image %d: the stored target has negative, NaN or infinite values; remove it or convert the scan again", i)
	}
	return target, err
}

// peak returns the largest value that fastMRI scores in the reference.
func (s *Scan) peak(ctx context.Context) (peak float64, err error) {
	for i := range s.Images {
		var reference []float32
		if s.stored {
			reference, err = s.target(ctx, i)
		} else {
			_, reference, err = s.Read(ctx, i)
		}
		if err != nil {
			return 0, err
		}
		peak = max(peak, float64(slices.Max(metrics.Square(reference, s.Width))))
	}
	return peak, nil
}

// Mask returns the columns that recon keeps of this scan.
func (s *Scan) Mask(u pipeline.Undersampling) ([]bool, error) { return u.Mask(&s.Scan, s.name) }

func abs2(v complex64) float64 {
	re, im := float64(real(v)), float64(imag(v))
	return re*re + im*im
}

// resynthesise returns the k-space F S x of the coil-combined image x of a fully sampled slice, in
// virtual coils, in units in which tissue is near 1, and without readout oversampling.
func resynthesise(full *ismrmrd.Slice) (*ismrmrd.Slice, error) {
	p, err := recon.Prepare(full, 0)
	if err != nil {
		return nil, err
	}
	a, x := p.Scan.Acquisition, p.Truth(full)
	s := &ismrmrd.Slice{Coils: a.Coils, Rows: a.Rows, Cols: a.Cols, Height: full.Height, Width: full.Width,
		Measured: full.Measured, Band: full.Band, KSpace: make([]complex64, a.Coils*a.Rows*a.Cols)}
	for i := range a.Rows * device.Sets * a.Coils {
		row, set, coil := i/a.Coils/device.Sets, i/a.Coils%device.Sets, i%a.Coils
		if set == 0 || a.Wrapped[row] {
			for col, sensitivity := range a.Maps[i*a.Cols:][:a.Cols] {
				s.KSpace[(coil*a.Rows+row)*a.Cols+col] += sensitivity * x[(row*a.Cols+col)*device.Sets+set]
			}
		}
	}
	fft.Image(s.KSpace, s.Rows, s.Cols, fft.Forward)
	return s.Undersample(full.Measured), nil // The padding stays empty.
}

// addNoise adds white noise n to the measured samples y, so that 20 log₁₀(|y| / |n|) is about snr.
func addNoise(s *ismrmrd.Slice, snr float64, key uint64, image int) {
	var energy, count float64
	for i, v := range s.KSpace {
		if s.Measured[i%s.Cols] {
			energy, count = energy+abs2(v), count+2
		}
	}
	sigma := float32(math.Sqrt(energy/count) * math.Pow(10, -snr/20))
	for i := range s.KSpace {
		if s.Measured[i%s.Cols] {
			re, im := device.Normals(key, uint32(image), uint32(i))
			s.KSpace[i] += complex(sigma*re, sigma*im)
		}
	}
}
