package sweep

import (
	"math"

	"snapmri/device"
	"snapmri/internal/fft"
	"snapmri/ismrmrd"
	"snapmri/recon"
)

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
