// Package sim makes realistic, fully sampled multi-coil k-space from magnitude images, for training.
//
// It imitates what makes real scans hard: fast phase, wrap, coils that no single set of maps describes,
// ghosts, motion, correlated noise, and filtered or padded k-space. It makes no coil maps for the
// reconstruction, which must estimate them as it does for a real scan.
package sim

import (
	"math"
	"math/rand/v2"

	"snapmri/internal/fft"
	"snapmri/ismrmrd"
)

// Widths lists the numbers of columns that suit source images of 200 to 300 pixels, repeated by how often.
var Widths = []int{128, 160, 192, 192, 192, 224, 224, 224, 256, 256, 256, 320}

// Scan returns a fully sampled slice of the anatomy with cols columns.
// A few in a hundred show synthetic shapes instead, or nothing but noise.
func (a *Anatomy) Scan(random *rand.Rand, cols int) *ismrmrd.Slice {
	d := dice{random}
	if d.chance(0.05) {
		if shapes := synthetic(d); shapes != nil {
			a = shapes
		}
	}
	o, rows := a.place(d, cols)
	o.recolour(d)
	if d.chance(0.4) {
		o.blemish(d)
	}
	count := pick(d, 1+d.IntN(3), 4, 4, 4, 4+d.IntN(4), 5+d.IntN(3), 8, 8, 8, 8, 8, 8+d.IntN(5), 12, 12, 15, 16, 16, 20)
	views := o.coilImages(d, o.image(d), count)
	bright := brightness(views, o.rows, o.cols)
	fft.Image(views, o.rows, o.cols, fft.Forward)

	s := &ismrmrd.Slice{Coils: count, Rows: rows, Cols: cols, Height: rows, Width: cols, Band: [2]int{0, cols}}
	s.KSpace = make([]complex64, count*rows*cols)
	// This gain leaves the tissue near 1.
	gain := float32(math.Sqrt(float64(rows*cols)/float64(o.rows*o.cols))) / bright
	if d.chance(0.015) {
		gain *= float32(d.scale(1e-3, 0.1))
	}
	for i := range count * rows {
		line := views[(i/rows*o.rows+i%rows+o.rows/2-rows/2)*o.cols+o.cols/2-cols/2:]
		for col := range cols {
			s.KSpace[i*cols+col] = scaled(gain, line[col])
		}
	}
	corrupt(d, s)
	s.Measured = make([]bool, cols)
	for col := s.Band[0]; col < s.Band[1]; col++ {
		s.Measured[col] = true
	}
	return s
}

// brightness returns the 99th percentile of the coil images' root sum of squares.
func brightness(views []complex64, rows, cols int) float32 {
	power := newPlane(rows, cols)
	for ; len(views) > 0; views = views[rows*cols:] {
		for i, z := range views[:rows*cols] {
			power.values[i] += real(z)*real(z) + imag(z)*imag(z)
		}
	}
	return float32(math.Sqrt(float64(power.quantile(0.99)))) + 1e-6
}
