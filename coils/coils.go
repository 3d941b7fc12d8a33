// Package coils works out, from an undersampled slice alone, what a reconstruction must know about
// the receive coils: their noise, the few virtual coils that hold the signal, and their maps.
//
// The maps are ESPIRiT's (Uecker et al., Magn Reson Med 71:990, 2014), with a second set where the
// anatomy wraps. Everything runs on the calling goroutine, gives the same result every time, and is
// safe for concurrent use.
package coils

import (
	"errors"
	"math"
	"slices"

	"snapmri/device"
	"snapmri/internal/cmat"
	"snapmri/internal/pages"
	"snapmri/ismrmrd"
)

// Model is one slice as the SENSE operator sees it, and the way back to the stored coils and units.
type Model struct {
	// Acquisition is in virtual coils, with the readout transformed and cropped to the slice's Height.
	// Its Lines are the measured columns and all those outside the band, which count as measured zeros.
	// Set 0 has unit norm at every pixel. Set 1 is orthogonal to it, with norm Weight. Both carry the
	// calibration image's phase, so that the image is nearly real.
	device.Acquisition
	// Weight is the norm of set 1 at (row, col): 0, or from 0.25 to 1. It is 0 in rows that are not Wrapped.
	Weight []float32
	// Samples holds the data at (row, coil, line), divided by Scale.
	Samples []complex64
	// Scale is 1.1 times the 99th percentile of the zero-filled root sum of squares. It is always positive.
	Scale float64
	// Sigma is the thermal noise per real component of Samples, averaged over the virtual coils.
	// Padded columns and a zero-filled readout do not lower it.
	Sigma float64
	// Thermal is the noise per real component of a pixel of a fully sampled coil image, in stored
	// units, averaged over the coils that are not dead.
	Thermal float64
	// Centre is the range of columns, [Centre[0], Centre[1]), that gave the maps.
	Centre [2]int
	// Share is the number of measured columns over the number in the band.
	Share float64

	stored hybrid      // the measured lines of the stored coils
	band   [2]int      // as in the slice
	mix    cmat.Matrix // from stored coils in units of stored.unit, to the units of Samples
	unmix  cmat.Matrix // the way back
	floor  float64
}

// Estimate calibrates a slice, which it neither changes nor keeps.
//
// sigma is the noise per real component of the stored k-space, or 0 to estimate it. s.Noise, when
// present, whitens the coils, and gives the level too unless the data contradict it. s.Reference, when
// present, gives the maps.
func Estimate(s *ismrmrd.Slice, sigma float64) (*Model, error) {
	if !(sigma >= 0) || math.IsInf(sigma, 0) {
		return nil, errors.New("the noise level must be a finite number, zero or more")
	}
	if err := check(s); err != nil {
		return nil, err
	}
	data := readLines(s, s.KSpace, s.Measured)
	if err := data.normalise(sigma); err != nil {
		return nil, err
	}
	if sigma > 1e9*data.unit {
		return nil, errors.New("the noise level is over a billion times the size of the samples")
	}
	centre, err := findCentre(s, data)
	if err != nil {
		return nil, err
	}

	outer := measureOuter(data, s.Cols)
	noise := outer.quiet
	scan := noiseScan(s)
	mix, unmix := compress(centre, scan, noise)
	centre.mixCoils(mix)
	null := calibrate(centre, sandwich(mix, noise))
	switch {
	case sigma > 0:
		noise = statedNoise(noise, scan, sigma/data.unit)
	case s.Reference == nil:
		noise = outer.refine(null, centre, mix)
	}
	if sigma == 0 && scan.Rows > 0 {
		noise = checkedNoise(noise, scan, s, data.unit)
	}

	m := &Model{
		Acquisition: device.Acquisition{Rows: s.Height, Cols: s.Cols, Coils: mix.Rows},
		Centre:      centre.columns,
		Share:       float64(len(data.lines)) / float64(s.Band[1]-s.Band[0]),
		stored:      data, band: s.Band, mix: mix, unmix: unmix,
	}
	for col := range s.Cols {
		if s.Measured[col] || col < s.Band[0] || col >= s.Band[1] {
			m.Lines = append(m.Lines, col)
		}
	}
	m.setMaps(null.solve(centre), centre)
	m.setSamples()
	m.setNoise(noise)
	return m, nil
}

// check refuses a slice whose fields contradict each other.
func check(s *ismrmrd.Slice) error {
	fits := func(kspace []complex64, measured []bool) bool {
		return len(kspace) == s.Coils*s.Rows*s.Cols && len(measured) == s.Cols
	}
	switch {
	case s.Coils < 1 || s.Height < 1 || s.Height > s.Rows || !fits(s.KSpace, s.Measured),
		s.Band[0] < 0 || s.Band[0] >= s.Band[1] || s.Band[1] > s.Cols,
		s.Reference != nil && !fits(s.Reference.KSpace, s.Reference.Measured),
		s.Noise != nil && len(s.Noise) != s.Coils*s.Coils:
		return errors.New("the slice's sizes do not agree")
	case !slices.Contains(s.Measured[s.Band[0]:s.Band[1]], true):
		return errors.New("no line was measured")
	}
	return nil
}

// setSamples sets Samples and Scale, and folds the scale into mix and unmix.
func (m *Model) setSamples() {
	const headroom, percentile = 1.1, 0.99
	data := m.stored
	m.Samples = pages.Make[complex64](m.Rows * m.Coils * len(m.Lines))
	first, _ := slices.BinarySearch(m.Lines, data.lines[0])
	image, power := cmat.New(m.Coils, m.Cols), make([]complex64, m.Cols)
	brightest := largest{count: 1 + int((1-percentile)*float64(m.Rows*m.Cols))}
	for row := range m.Rows {
		samples := cmat.Of(m.Samples[row*m.Coils*len(m.Lines):], m.Coils, len(m.Lines)).Block(0, first, m.Coils, len(data.lines))
		samples.Mul(m.mix, data.row(row))
		clear(image.Data)
		toImage(image, samples, data.lines)
		cmat.DotColumns(power, image, image)
		for _, p := range power {
			brightest.add(real(p))
		}
	}
	scale := headroom * math.Sqrt(float64(brightest.least()))
	// An image of a few points has a percentile of zero, or of rounding error.
	scale = max(scale, 1e-3*math.Sqrt(float64(brightest.values[0])))
	if scale == 0 {
		scale = 1
	}
	m.Scale = scale * data.unit
	cmat.Of(m.Samples, 1, len(m.Samples)).Scale(1 / scale)
	m.mix.Scale(1 / scale)
	m.unmix.Scale(scale)
}

// largest keeps the count largest of the values that it is given.
type largest struct {
	count  int
	values []float32
	cut    float32 // no smaller value can matter
}

func (l *largest) add(v float32) {
	if v > l.cut || len(l.values) < l.count {
		if l.values = append(l.values, v); len(l.values) == 2*l.count {
			l.cut = l.least()
		}
	}
}

// least returns the smallest of them, and leaves values in falling order.
func (l *largest) least() float32 {
	slices.Sort(l.values)
	slices.Reverse(l.values)
	l.values = l.values[:l.count]
	return l.values[l.count-1]
}
