package coils

import (
	"cmp"
	"math"
	"slices"

	"snapmri/internal/cmat"
	"snapmri/ismrmrd"
)

// A noise covariance in this file is E[n nᴴ] of one measured sample across the stored coils, in the
// data's unit, unless its comment says otherwise.

// quietNoise returns the covariance of the outer lines in the rows with the least anatomy. It is the
// noise where the readout crosses air, and more than the noise where it does not.
func quietNoise(h hybrid, cols int) cmat.Matrix {
	const mostLines = 32
	distance := func(line int) int { return max(h.lines[line]-cols/2, cols/2-h.lines[line]) }
	n := len(h.lines)
	lines := ranked(n, distance)
	// The outer half of k-space, or the outermost line.
	split := slices.IndexFunc(lines, func(line int) bool { return 2*distance(line) >= distance(lines[n-1]) })
	inner, outer := lines[:split], lines[split:]

	// Ranking the rows by other samples than those measured keeps the choice from favouring low noise.
	energy := make([]float64, h.rows)
	for row := range energy {
		for coil := range h.coils {
			samples := h.row(row).Row(coil)
			for _, line := range inner[len(inner)/2:] {
				energy[row] += cmat.Power(samples[line])
			}
		}
	}
	// The very quietest rows may lie where the receiver's filter rolls off.
	rows := ranked(h.rows, func(row int) float64 { return energy[row] })[h.rows/16 : 1+h.rows/4]

	count := min(len(outer), mostLines)
	blocks := make([]cmat.Matrix, len(rows))
	for i, row := range rows {
		blocks[i] = cmat.New(h.coils, count)
		for coil := range h.coils {
			from, to := h.row(row).Row(coil), blocks[i].Row(coil)
			for j := range to {
				to[j] = from[outer[j*len(outer)/count]]
			}
		}
	}
	noise := covariance(blocks)
	noise.Scale(1 / h.readoutShare())
	return noise
}

// ranked returns 0 to n-1 in rising order of key.
func ranked[T cmp.Ordered](n int, key func(int) T) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(key(i), key(j)) })
	return order
}

// refineNoise corrects quietNoise with what the calibration's null space lets through of the centre
// lines, further out along the readout. No signal gets through, with or without air.
func (n *nullSpace) refineNoise(c *centre, mix, quiet cmat.Matrix) cmat.Matrix {
	const leastNullShare = 0.1
	passed, ok := n.heldOutPower(c)
	pass := n.meanOverRows(c)
	expected := cmat.Inner(pass, sandwich(mix, quiet))
	if !ok || expected <= 0 || pass.Trace() < leastNullShare*float64(c.coils) {
		return quiet
	}
	ratio := passed / expected
	debugRatio, debugNull = ratio, pass.Trace()/float64(c.coils)
	if ratio >= 1 {
		// A filter has made the outer half of the lines quieter than the inner half.
		quiet.Scale((1 + ratio) / 2)
		return quiet
	}
	// The outer lines hold signal, which spoils their covariance's shape as much as its level.
	noise := whiteNoise(quiet)
	noise.Scale((1 - ratio) * passed / cmat.Inner(pass, sandwich(mix, noise)))
	noise.Add(ratio*ratio, quiet)
	return noise
}

var debugRatio, debugNull float64

// whiteNoise returns the identity, less the coils that are dead in the covariance like.
func whiteNoise(like cmat.Matrix) cmat.Matrix {
	const dead = 1e-4 // of the mean power
	white, least := cmat.New(like.Rows, like.Rows), dead*like.Trace()/float64(like.Rows)
	for i := range like.Rows {
		if like.Diagonal(i) >= least {
			white.Row(i)[i] = 1
		}
	}
	return white
}

// variance returns the mean of a covariance's diagonal over the live coils, per real component.
func variance(noise cmat.Matrix) float64 { return noise.Trace() / whiteNoise(noise).Trace() / 2 }

// noiseScan returns s.Noise with a mean diagonal of 1, or an empty matrix if it is absent or unusable.
func noiseScan(s *ismrmrd.Slice) cmat.Matrix {
	level := scanLevel(s)
	if !(level > 0) {
		return cmat.Matrix{}
	}
	scan := cmat.New(s.Coils, s.Coils)
	for i, v := range s.Noise {
		scan.Data[i] = complex64(v / complex(level, 0))
	}
	// No covariance has more energy than the square of its trace. This also catches NaN.
	if !(cmat.Energy(scan.Data) <= 1.01*float64(s.Coils*s.Coils)) {
		return cmat.Matrix{}
	}
	return scan
}

// scanLevel returns the mean diagonal of s.Noise.
func scanLevel(s *ismrmrd.Slice) (level float64) {
	for i := 0; i < len(s.Noise); i += s.Coils + 1 {
		level += real(s.Noise[i]) / float64(s.Coils)
	}
	return level
}

// statedNoise returns noise of sigma per real component, shaped like the noise scan if there is one.
func statedNoise(measured, scan cmat.Matrix, sigma float64) cmat.Matrix {
	if scan.Rows == 0 {
		scan = whiteNoise(measured)
	}
	scan.Scale(sigma * sigma / variance(scan))
	return scan
}

// checkedNoise returns the noise scan at its own level, or at the measured one if the two are far
// apart: converters guess the bandwidth that relates them.
func checkedNoise(measured, scan cmat.Matrix, s *ismrmrd.Slice, unit float64) cmat.Matrix {
	// What is measured can hold signal, so it may exceed the truth by more than it falls short.
	const below, above = 0.6, 1.25
	level, seen := scanLevel(s)/(unit*unit), measured.Trace()/float64(s.Coils)
	if level < below*seen || level > above*seen {
		level = seen
	}
	scan.Scale(level)
	return scan
}

// setNoise sets Sigma, Thermal and the noise floor. It needs the maps and the scale.
func (m *Model) setNoise(noise cmat.Matrix) {
	m.Sigma = math.Sqrt(max(sandwich(m.mix, noise).Trace(), 0) / float64(2*m.Coils))
	// toPixel turns the power of a sample into that of a pixel, in stored units.
	toPixel := m.stored.unit * m.stored.unit * m.stored.readoutShare() * float64(m.band[1]-m.band[0]) / float64(m.Cols)
	m.Thermal = math.Sqrt(variance(noise) * toPixel)

	// The noise along set 0, averaged over a few rows.
	const rows = 8
	var along float64
	length, power := make([]complex64, m.Cols), make([]complex64, m.Cols)
	for i := range rows {
		maps := cmat.Product(m.unmix, m.maps((2*i+1)*m.Rows/(2*rows), 0))
		cmat.DotColumns(length, maps, maps)
		cmat.DotColumns(power, maps, cmat.Product(noise, maps))
		for col := range power {
			along += float64(real(power[col])/real(length[col])) / float64(rows*m.Cols)
		}
	}
	if noise.Rows > 1 {
		m.floor = max(noise.Trace()-along, 0) * toPixel
	}
}

// NoiseFloor returns the thermal power, in stored units squared, that a pixel of a fully sampled squared
// root sum of squares holds outside the span of one set of maps: 2(C-1)σ² for C like coils.
func (m *Model) NoiseFloor() float64 { return m.floor }
