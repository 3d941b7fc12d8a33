package coils

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"snapmri/device"
	"snapmri/internal/cmat"
	"snapmri/internal/fft"
	"snapmri/ismrmrd"
)

// scene describes a simulated scan whose true coil images are known.
type scene struct {
	coils, rows, cols int
	height            int     // rows kept; 0 for all
	tall, wide        float64 // the object's size over the kept field of view; 0 for 0.8. Above 1, wide wraps.
	sigma             float64 // noise per real component, where tissue is about 1
	echo              [2]int  // offset of the echo in samples and lines
	seed              uint64
}

// clean returns the fully sampled slice without noise.
func (sc scene) clean() *ismrmrd.Slice {
	if sc.height == 0 {
		sc.height = sc.rows
	}
	if sc.tall == 0 {
		sc.tall = 0.8
	}
	if sc.wide == 0 {
		sc.wide = 0.8
	}
	s := &ismrmrd.Slice{
		Coils: sc.coils, Rows: sc.rows, Cols: sc.cols, Height: sc.height, Width: sc.cols, Band: [2]int{0, sc.cols},
		KSpace: make([]complex64, sc.coils*sc.rows*sc.cols), Measured: slices.Repeat([]bool{true}, sc.cols),
	}
	rng := rand.New(rand.NewPCG(sc.seed, 1))
	twist := 2 * math.Pi * rng.Float64()
	places := make([]complex128, sc.coils)
	for coil := range places {
		places[coil] = cmplx.Rect(1.3, twist+2*math.Pi*float64(coil)/float64(sc.coils))
	}
	for row := range sc.rows {
		for col := -sc.cols / 2; col < sc.cols*3/2; col++ {
			x, y := float64(row-sc.rows/2), float64(col-sc.cols/2)
			at := complex(2*x/float64(sc.height)/sc.tall, 2*y/float64(sc.cols)/sc.wide)
			if power(at) > 1 {
				continue
			}
			ramp := x*float64(sc.echo[0])/float64(sc.rows) + y*float64(sc.echo[1])/float64(sc.cols)
			value := cmplx.Rect(tissue(at, twist)*(1+0.05*rng.NormFloat64()), 2*math.Pi*ramp+twist+real(at*at)+imag(at))
			for coil, place := range places {
				// The field of a wire, softened by its depth.
				d := at - place
				field := times(d, math.Sqrt(3/float64(sc.coils))/(power(d)+0.3)/math.Sqrt(power(d)+0.3))
				s.KSpace[(coil*sc.rows+row)*sc.cols+(col+sc.cols)%sc.cols] += complex64(value * field)
			}
		}
	}
	fft.Image(s.KSpace, sc.rows, sc.cols, fft.Forward)
	return s
}

// tissue is a head in the unit disc: a bright scalp, a dark skull, folds, and one dim lobe.
func tissue(at complex128, twist float64) float64 {
	x, y := real(at), imag(at)
	switch r := power(at); {
	case r > 0.88:
		return 1
	case r > 0.78:
		return 0.05
	case power(at-complex(0.3, 0.2)) < 0.06:
		return 0.04
	case math.Sin(17*x+3*math.Sin(9*y+twist))*math.Cos(13*y+2*math.Sin(11*x)) > 0.2:
		return 0.45
	}
	return 0.7
}

// full returns the fully sampled slice with its noise.
func (sc scene) full() *ismrmrd.Slice { return addNoise(sc.clean(), sc.sigma, cmat.Identity(sc.coils)) }

// addNoise returns a copy of s plus white noise of sigma per real component, mixed across coils by colour.
func addNoise(s *ismrmrd.Slice, sigma float64, colour cmat.Matrix) *ismrmrd.Slice {
	rng := rand.New(rand.NewPCG(7, 7))
	white := cmat.New(s.Coils, s.Rows*s.Cols)
	for i := range white.Data {
		white.Data[i] = complex(float32(sigma*rng.NormFloat64()), float32(sigma*rng.NormFloat64()))
	}
	noise := cmat.Product(colour, white).Data
	return edit(s, func(coil, row, col int, v complex64) complex64 { return v + noise[(coil*s.Rows+row)*s.Cols+col] })
}

// edit returns a copy of s with every sample passed through f.
func edit(s *ismrmrd.Slice, f func(coil, row, col int, v complex64) complex64) *ismrmrd.Slice {
	out := *s
	out.KSpace, out.Measured = make([]complex64, len(s.KSpace)), slices.Clone(s.Measured)
	for i, v := range s.KSpace {
		out.KSpace[i] = f(i/(s.Rows*s.Cols), i/s.Cols%s.Rows, i%s.Cols, v)
	}
	return &out
}

// keep returns a copy of s with only the columns that measured accepts.
func keep(s *ismrmrd.Slice, measured func(col int) bool) *ismrmrd.Slice {
	out := edit(s, func(_, _, col int, v complex64) complex64 {
		if measured(col) {
			return v
		}
		return 0
	})
	for col := range out.Measured {
		out.Measured[col] = s.Measured[col] && measured(col)
	}
	return out
}

// undersample keeps a centre of so many lines, and every step-th line that does not touch it.
func undersample(s *ismrmrd.Slice, centre, step int) *ismrmrd.Slice {
	first := (s.Cols - centre + 1) / 2
	return keep(s, func(col int) bool {
		return col >= first && col < first+centre || col%step == 0 && col != first-1 && col != first+centre
	})
}

func estimate(t testing.TB, s *ismrmrd.Slice) *Model {
	t.Helper()
	m, err := Estimate(s, 0)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// coilImagesOf returns the cropped coil images of s, each row as a (coil, col) matrix.
func coilImagesOf(s *ismrmrd.Slice) []cmat.Matrix {
	images := slices.Clone(s.KSpace)
	fft.Image(images, s.Rows, s.Cols, fft.Inverse)
	rows := make([]cmat.Matrix, s.Height)
	for row := range rows {
		rows[row] = cmat.Of(images, s.Coils, s.Rows*s.Cols).Block(0, (row+(s.Rows-s.Height)/2)*s.Cols, s.Coils, s.Cols)
	}
	return rows
}

// squaredRSS returns the squared root sum of squares of s at (row, col).
func squaredRSS(s *ismrmrd.Slice) []float64 {
	out := make([]float64, s.Height*s.Cols)
	for row, image := range coilImagesOf(s) {
		for coil := range s.Coils {
			for col, v := range image.Row(coil) {
				out[row*s.Cols+col] += cmat.Power(v)
			}
		}
	}
	return out
}

// missed returns the share of the energy of full's coil images that the maps cannot express, among the
// pixels that inside accepts.
func missed(m *Model, full *ismrmrd.Slice, inside func(row, col int) bool) float64 {
	x := m.Project(full)
	for i, w := range m.Weight {
		if w > 0 {
			x[i*device.Sets+1] /= complex(w, 0)
		}
	}
	var lost, total float64
	virtual, line := cmat.New(m.Coils, m.Cols), make([]complex64, m.Cols)
	for row, image := range coilImagesOf(full) {
		m.coilImages(virtual, row, x, line)
		fit := cmat.Product(m.unmix, virtual)
		fit.Scale(m.stored.unit)
		for coil := range full.Coils {
			for col, v := range image.Row(coil) {
				if inside == nil || inside(row, col) {
					lost += cmat.Power(v - fit.Row(coil)[col])
					total += cmat.Power(v)
				}
			}
		}
	}
	return lost / total
}

func decibels(ratio float64) float64 { return 10 * math.Log10(ratio) }
