// Package sense is the measurement model of parallel MRI: y = M F S x + n, with coil maps S, the Fourier
// transform F and a sampling mask M (Pruessmann et al., 1999).
//
// The mask acts along the phase axis only, so once the readout is transformed each row is a problem of its own.
package sense

import (
	"math"

	"snapmri/device"
)

// Scan is one image's operator and measurements, on the host.
type Scan struct {
	device.Acquisition
	// Samples holds y at (row*Coils+coil)*len(Lines) + line, scaled so that tissue is near 1.
	Samples []complex64
	// Weight is the norm of the second set of maps at row*Cols + col. That of the first is 1.
	Weight []float32
	// Thermal is the thermal noise per real component of Samples.
	Thermal float64
	// Centre is the range of fully sampled columns that gave the maps.
	Centre [2]int
	// Padding is how many of Lines lie outside the acquired band. They count as measured zeros.
	Padding int
}

// Strip returns the scan of rows [from, to). It shares memory with s.
func (s Scan) Strip(from, to int) Scan {
	maps, samples := device.Sets*s.Coils*s.Cols, s.Coils*len(s.Lines)
	s.Rows, s.Wrapped = to-from, s.Wrapped[from:to]
	s.Maps, s.Samples, s.Weight = s.Maps[from*maps:to*maps], s.Samples[from*samples:to*samples], s.Weight[from*s.Cols:to*s.Cols]
	return s
}

// Accel returns the number of lines in the band over the number measured.
func (s Scan) Accel() float64 { return float64(s.Cols-s.Padding) / float64(len(s.Lines)-s.Padding) }

// measured returns the number of real values measured in a row.
func (s Scan) measured() float64 { return float64(2 * s.Coils * (len(s.Lines) - s.Padding)) }

// freedom returns how many of a row's real values a least-squares image cannot fit. A short solve leaves
// some even where the unknowns outnumber them.
func (s Scan) freedom() float64 {
	return max(s.measured()-float64(2*(s.Cols-s.Padding)), 0.3*s.measured())
}

// window writes a Hann window over the centre lines, for each real component of each line.
func (s Scan) window(dst []float32) {
	for i, col := range s.Lines {
		if col >= s.Centre[0] && col < s.Centre[1] {
			w := math.Sin(math.Pi * float64(col-s.Centre[0]+1) / float64(s.Centre[1]-s.Centre[0]+1))
			dst[2*i], dst[2*i+1] = float32(w*w), float32(w*w)
		}
	}
}
