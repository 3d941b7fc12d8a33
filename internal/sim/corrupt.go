package sim

import (
	"math"
	"math/rand/v2"

	"snapmri/internal/fft"
	"snapmri/ismrmrd"
)

// corrupt adds what the patient and the scanner do to k-space, in the order that they do it.
func corrupt(d dice, s *ismrmrd.Slice) {
	if d.chance(0.25) {
		pulsate(d, s)
	}
	if d.chance(0.5) {
		flutter(d, s)
	}
	if d.chance(0.05) {
		Move(d.Rand, s, d.scale(0.15, 3))
	}
	if d.chance(0.6) { // relaxation blurs, but more often the source image was blurred on its way
		strength := d.between(-0.4, 1)
		weigh(s, func(u, v float64) float64 { return math.Exp(strength * (u*u + v*v) / (0.6 + u*u + v*v)) })
	}
	addNoise(d, s, pick(d, d.scale(0.002, 0.04), d.scale(0.002, 0.04), d.scale(0.004, 0.03), d.scale(0.004, 0.03), d.scale(0.0005, 0.01), d.scale(0.03, 0.2)))
	filter(d, s)
}

// weigh multiplies k-space by a function of the row and column, each scaled to lie between -1 and 1.
func weigh(s *ismrmrd.Slice, weight func(u, v float64) float64) {
	size := s.Rows * s.Cols
	weights := make([]float32, size)
	for i := range weights {
		weights[i] = float32(weight(float64(2*(i/s.Cols)-s.Rows)/float64(s.Rows), float64(2*(i%s.Cols)-s.Cols)/float64(s.Cols)))
	}
	for k := s.KSpace; len(k) > 0; k = k[size:] {
		for i, w := range weights {
			k[i] = scaled(w, k[i])
		}
	}
}

// pulsate lets a vessel's signal change from line to line, which spreads ghosts along its rows.
func pulsate(d dice, s *ismrmrd.Slice) {
	y, x, radius := d.between(-0.3, 0.3), d.between(-0.25, 0.25), d.scale(0.01, 0.04) // in fields of view
	// spot returns the transform of a Gaussian along one axis.
	spot := func(n int, at float64) []complex64 {
		k := make([]complex64, n)
		for i := range k {
			f := 2 * math.Pi * float64(i-n/2)
			k[i] = scaled(float32(radius*math.Sqrt(float64(2*n))*math.Exp(-f*f*radius*radius/8)), turn(-f*at))
		}
		return k
	}
	down, across := spot(s.Rows, y), spot(s.Cols, x)
	strength, beat := float32(d.scale(0.05, 0.7)), d.between(0.3, 3)
	pulse := make([]complex64, s.Cols)
	for col := range pulse {
		pulse[col] = times(across[col], scaled(strength, turn(beat*float64(col))+scaled(0.6, d.normal())))
	}
	for c := range s.Coils {
		k := s.KSpace[c*s.Rows*s.Cols:][:s.Rows*s.Cols]
		var seen complex64 // the coil's view of the tissue there
		for row, a := range down {
			for col, b := range across {
				w := times(a, b)
				seen += times(k[row*s.Cols+col], complex(real(w), -imag(w)))
			}
		}
		seen = scaled(float32(1/(2*radius*radius*float64(s.Rows*s.Cols))), seen)
		for row, a := range down {
			for col, b := range pulse {
				k[row*s.Cols+col] += times(times(seen, a), b)
			}
		}
	}
}

// flutter gives each line a slightly different gain and phase, as echo trains and drift do.
func flutter(d dice, s *ismrmrd.Slice) {
	steady, stepped, segment := float32(d.scale(0.001, 0.015)), float32(d.scale(0.002, 0.05)), int(d.scale(4, 40))
	gains := make([]complex64, s.Cols)
	var step complex64
	for col := range gains {
		if (col+segment*s.Cols-s.Cols/2+segment/2)%segment == 0 {
			step = scaled(stepped, d.normal())
		}
		gains[col] = 1 + step + scaled(steady, d.normal())
	}
	for k := s.KSpace; len(k) > 0; k = k[s.Cols:] {
		for col, g := range gains {
			k[col] = times(k[col], g)
		}
	}
}

// Move imitates a patient who shifts between shots, by about the given number of pixels each way.
func Move(random *rand.Rand, s *ismrmrd.Slice, pixels float64) {
	d := dice{random}
	shots := make([][2]float64, 3+d.IntN(12))
	for i := range shots {
		shots[i] = [2]float64{pixels * d.NormFloat64() / float64(s.Rows), pixels * d.NormFloat64() / float64(s.Cols)}
	}
	for i := range s.Rows * s.Cols {
		row, col := i/s.Cols, i%s.Cols
		shift := shots[col%len(shots)]
		z := turn(2 * math.Pi * (shift[0]*float64(row-s.Rows/2) + shift[1]*float64(col-s.Cols/2)))
		for at := i; at < len(s.KSpace); at += s.Rows * s.Cols {
			s.KSpace[at] = times(s.KSpace[at], z)
		}
	}
}

// addNoise adds noise of about sigma per real component, unequal between coils and shared by neighbours.
func addNoise(d dice, s *ismrmrd.Slice, sigma float64) {
	size, coupling, unequal := s.Rows*s.Cols, pick(d, 0, d.between(0, 0.5)), pick(d, 0, 0.1, 0.25)
	previous := make([]complex64, size)
	for c := range s.Coils {
		level := float32(sigma * math.Exp(unequal*d.NormFloat64()))
		shared := scaled(float32(coupling), turn(d.between(0, 2*math.Pi)))
		k := s.KSpace[c*size:][:size]
		for i := range k {
			n := d.normal()
			k[i] += scaled(level, n+times(shared, previous[i]))
			previous[i] = n
		}
	}
}

// filter does to signal and noise alike what scanners and converters do before they save a file.
func filter(d dice, s *ismrmrd.Slice) {
	switch kind := d.Float64(); {
	case kind < 0.08: // a window against ringing
		flat, edge := d.between(0, 0.7), d.scale(0.05, 0.7)
		weigh(s, func(u, v float64) float64 {
			return edge + (1-edge)*(1+math.Cos(math.Pi*float64(ramp((math.Sqrt(u*u+v*v)-flat)/(1.1-flat)))))/2
		})
	case kind < 0.11: // an elliptical shutter
		weigh(s, func(u, v float64) float64 { return float64(ramp(40 * (1.1 - u*u - v*v))) })
	case kind < 0.15: // an asymmetric echo or a padded readout
		low, high := d.between(-0.9, -0.5), pick(d, 1, d.between(0.5, 0.9))
		weigh(s, func(u, _ float64) float64 { return float64(ramp(1e6 * min(u-low, high-u))) })
	case kind < 0.19: // a receiver whose gain falls towards the ends of the readout
		fft.Columns(s.KSpace, s.Rows, s.Cols, fft.Inverse)
		steep := d.between(0.5, 2.5)
		weigh(s, func(u, _ float64) float64 { return math.Exp(-steep * u * u * u * u) })
		fft.Columns(s.KSpace, s.Rows, s.Cols, fft.Forward)
	}
	if d.chance(0.16) && s.Cols >= 160 { // fewer lines than the grid has
		half := int(float64(s.Cols) * d.between(0.27, 0.48))
		s.Band = [2]int{s.Cols/2 - half, s.Cols/2 + half}
		for k := s.KSpace; len(k) > 0; k = k[s.Cols:] {
			clear(k[:s.Band[0]])
			clear(k[s.Band[1]:s.Cols])
		}
	}
}
