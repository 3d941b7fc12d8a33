package sweep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"

	"snapmri/internal/batch"
	"snapmri/internal/metrics"
	"snapmri/internal/pipeline"
	"snapmri/internal/reader"
	"snapmri/ismrmrd"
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
	own, err := s.reference(ctx, middle)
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

// spare holds slices that are no longer needed, for their memory.
var spare = sync.Pool{New: func() any { return new(ismrmrd.Slice) }}

// undersample is full.Undersample in spare memory.
func undersample(full *ismrmrd.Slice, mask []bool) *ismrmrd.Slice {
	s := *full
	s.Measured = slices.Clone(full.Measured)
	s.KSpace = append(spare.Get().(*ismrmrd.Slice).KSpace[:0], full.KSpace...)
	s.Keep(mask)
	return &s
}

// Read returns the k-space of image i and its reference, Height x Width.
func (s *Scan) Read(ctx context.Context, i int) (full *ismrmrd.Slice, reference []float32, err error) {
	if full, err = s.SliceInto(ctx, spare.Get().(*ismrmrd.Slice).KSpace, i); err != nil {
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

// reference is Read without the k-space.
func (s *Scan) reference(ctx context.Context, i int) ([]float32, error) {
	if s.stored {
		return s.target(ctx, i)
	}
	full, reference, err := s.Read(ctx, i)
	if err == nil {
		spare.Put(full)
	}
	return reference, err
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
		reference, err := s.reference(ctx, i)
		if err != nil {
			return 0, err
		}
		peak = max(peak, float64(slices.Max(metrics.Square(reference, s.Width))))
	}
	return peak, nil
}

// Mask returns the columns that recon keeps of this scan.
func (s *Scan) Mask(u pipeline.Undersampling) ([]bool, error) {
	mask, err := u.Mask(&s.Scan, s.name)
	if lines := ismrmrd.CentreLines(mask); err == nil && lines < ismrmrd.MinCentreLines {
		return nil, fmt.Errorf("the mask keeps %d centre lines, and coil maps need %d; raise --center-lines or lower --accel", lines, ismrmrd.MinCentreLines)
	}
	return mask, err
}
