// Package recon turns one slice of undersampled multi-coil k-space into an image and an uncertainty map.
//
// Prepare estimates the coils, on the host. A Reconstructor then draws from the posterior on a device.
package recon

import (
	"math"

	"snapmri/coils"
	"snapmri/device"
	"snapmri/ismrmrd"
	"snapmri/sense"
)

// Problem is a slice with its coil maps and noise level.
type Problem struct {
	// Scan is the operator and the measurements, in units in which tissue is near 1.
	Scan sense.Scan
	// Height and Width are the size of the result.
	Height, Width int

	coils *coils.Model
}

// Prepare estimates the noise and the coil maps from the measured lines alone. sigma is the noise per real
// component of the stored k-space, or 0 to estimate it. Prepare is safe for concurrent use.
func Prepare(s *ismrmrd.Slice, sigma float64) (*Problem, error) {
	m, err := coils.Estimate(s, sigma)
	if err != nil {
		return nil, err
	}
	scan := sense.Scan{
		Acquisition: m.Acquisition, Samples: m.Samples, Weight: m.Weight, Thermal: m.Sigma,
		Centre: m.Centre, Padding: s.Cols - (s.Band[1] - s.Band[0]),
	}
	return &Problem{Scan: scan, Height: s.Height, Width: s.Width, coils: m}, nil
}

// Truth returns the image, at (row*Cols+col)*device.Sets + set, that the operator's maps see in the fully
// sampled twin of the slice. It is what the network learns to draw, thermal noise included.
func (p *Problem) Truth(full *ismrmrd.Slice) []complex64 {
	x := p.coils.Project(full)
	for i, w := range p.Scan.Weight {
		if w > 0 {
			x[i*device.Sets+1] *= complex(1/w, 0)
		}
	}
	return x
}

// ZeroFilled returns the root sum of squares of the measured lines alone.
func (p *Problem) ZeroFilled() []float32 {
	power, _ := p.coils.Power(nil)
	image := crop(p, power)
	for i, v := range image {
		image[i] = float32(math.Sqrt(float64(v)))
	}
	return image
}

// crop returns the columns of the result, in the place of pixels that span the scan's.
func crop[T any](p *Problem, pixels []T) []T {
	cropped, left := pixels[:0], (p.Scan.Cols-p.Width)/2
	for row := range p.Height {
		cropped = append(cropped, pixels[row*p.Scan.Cols+left:][:p.Width]...)
	}
	return cropped
}
