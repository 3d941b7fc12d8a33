// Package phantom makes a synthetic scan of a head, with fine detail, phase, coils and noise.
package phantom

import (
	"context"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"snapmri/internal/fft"
	"snapmri/ismrmrd"
)

// Options describe a phantom. Equal options give equal data.
type Options struct {
	// Height and Width are the size of the image. Rows run along the readout.
	Height, Width int
	Slices, Coils int
	// Oversampling is the number of readout samples per row of the image.
	Oversampling int
	// Noise is the standard deviation per real component, relative to the brightest tissue.
	Noise float64
	Seed  uint64
}

// Default returns the options of a small brain scan.
func Default() Options {
	return Options{Height: 320, Width: 320, Slices: 3, Coils: 8, Oversampling: 2, Noise: 0.01}
}

const (
	// Brightness is the value of the brightest tissue, near that of fastMRI's scans.
	Brightness = 3e-4

	fieldOfView = 220.0 // millimetres along the image's longer side
	thickness   = 5.0
)

// Write saves the phantom, fully sampled, in the fastMRI layout.
func (o Options) Write(ctx context.Context, path string) error {
	pixel := fieldOfView / float64(max(o.Height, o.Width))
	images := slices.Repeat([]ismrmrd.Image{{Spacing: [3]float64{pixel, pixel, thickness}}}, o.Slices)
	return ismrmrd.WriteFastMRI(path, "AXT2", images, func(i int) (*ismrmrd.Slice, error) { return o.Slice(i), ctx.Err() })
}

// Slice returns the fully sampled k-space of slice i.
func (o Options) Slice(i int) *ismrmrd.Slice {
	rows, cols := o.Height*o.Oversampling, o.Width
	s := &ismrmrd.Slice{
		Coils: o.Coils, Rows: rows, Cols: cols, Height: o.Height, Width: o.Width,
		KSpace: make([]complex64, o.Coils*rows*cols), Measured: slices.Repeat([]bool{true}, cols), Band: [2]int{0, cols},
	}
	image, sensitivities := o.image(i), make([]complex128, o.Coils)
	for row := range o.Height {
		for col := range cols {
			if value := image[row*cols+col]; value != 0 {
				coilsAt(sensitivities, coordinate(col, cols), coordinate(row, o.Height))
				for coil, sensitivity := range sensitivities {
					s.KSpace[(coil*rows+(rows-o.Height)/2+row)*cols+col] = complex64(Brightness * value * sensitivity)
				}
			}
		}
	}
	fft.Image(s.KSpace, rows, cols, fft.Forward)
	random, sigma := rand.New(rand.NewPCG(o.Seed, uint64(i)+1)), Brightness*o.Noise
	for j := range s.KSpace {
		s.KSpace[j] += complex64(complex(sigma*random.NormFloat64(), sigma*random.NormFloat64()))
	}
	return s
}

// coordinate maps n pixels to the range from -1 to 1.
func coordinate(i, n int) float64 { return 2 * float64(i-n/2) / float64(n) }

// coilsAt sets the sensitivities at (x, y) of loops on a ring around the head. Their squares sum to 1.
func coilsAt(sensitivities []complex128, x, y float64) {
	const radius, depth = 1.15, 0.35
	loop, turn := cmplx.Rect(radius, 0.3), cmplx.Rect(1, 2*math.Pi/float64(len(sensitivities)))
	total := 0.0
	for coil := range sensitivities {
		d := complex(x, y) - loop
		squared := real(d)*real(d) + imag(d)*imag(d)
		size := 1 / (squared + depth*depth)
		sensitivities[coil] = d * complex(size/math.Sqrt(squared), 0) // the phase winds around the loop
		total, loop = total+size*size, loop*turn
	}
	for coil := range sensitivities {
		sensitivities[coil] *= complex(1/math.Sqrt(total), 0)
	}
}
