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

// outerNoise is what the outer half of k-space says about the noise.
type outerNoise struct {
	// quiet is the covariance in the rows with the least anatomy. It is the noise where the readout
	// crosses air, and more than the noise where it does not.
	quiet cmat.Matrix
	// fall is the power of the outer lines over that of lines further in, in those rows. It is at most 1.
	fall float64
}

func measureOuter(h hybrid, cols int) outerNoise {
	const mostLines = 32
	distance := func(line int) int { return max(h.lines[line]-cols/2, cols/2-h.lines[line]) }
	lines := ranked(len(h.lines), distance)
	split := slices.IndexFunc(lines, func(line int) bool { return 2*distance(line) >= distance(lines[len(lines)-1]) })
	inner, outer := lines[:split], lines[split:]

	// Choosing the rows by other lines than those measured keeps the choice from favouring low noise.
	rows, innerPower := quietRows(h, inner[len(inner)/2:])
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
	o := outerNoise{covariance(blocks), 1}
	if power := o.quiet.Trace(); power < innerPower {
		o.fall = power / innerPower
	}
	o.quiet.Scale(1 / h.readoutShare())
	return o
}

// quietRows returns the rows in which the given lines have the least energy, and the lines' mean power
// there, summed over the coils.
func quietRows(h hybrid, lines []int) (rows []int, power float64) {
	const alike = 2 // times the energy of a surely quiet row
	energy := make([]float64, h.rows)
	for row := range energy {
		for coil := range h.coils {
			samples := h.row(row).Row(coil)
			for _, line := range lines {
				energy[row] += cmat.Power(samples[line])
			}
		}
	}
	rows = ranked(h.rows, func(row int) float64 { return energy[row] })
	// The very quietest rows may lie where the receiver's filter rolls off.
	first, end := h.rows/24, 1+h.rows/12
	for sure := energy[rows[end-1]]; end < h.rows/3 && energy[rows[end]] <= alike*sure; {
		end++
	}
	for _, row := range rows[first:end] {
		power += energy[row] / float64((end-first)*max(len(lines), 1))
	}
	return rows[first:end], power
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

// refine returns the noise, corrected by what the null space lets through of the centre lines further
// out along the readout. Next to no signal gets through, with or without air.
func (o outerNoise) refine(n *nullSpace, c *centre, mix cmat.Matrix) cmat.Matrix {
	const leastNullShare = 0.03
	mean := n.maps.mean(c)
	expected := func(noise cmat.Matrix) float64 { return cmat.Inner(mean, sandwich(mix, noise)) }
	passed, ok := heldOutPower(n, c)
	if !ok || expected(o.quiet) <= 0 {
		return o.quiet
	}
	ratio := passed / expected(o.quiet)
	noise := cmat.New(o.quiet.Rows, o.quiet.Rows)
	if ratio >= 1 {
		if mean.Trace() < leastNullShare*float64(c.coils) {
			return o.quiet // signal may have leaked through so small a null space
		}
		// The quiet rows, or the outer half of the lines, were filtered. The inner half is at the null space's level.
		noise.Add((ratio+max(ratio*o.fall, 1))/2, o.quiet)
		return noise
	}
	// The outer lines hold signal, which spoils the covariance's shape much sooner than its level.
	white, trust := whiteNoise(o.quiet), ratio*ratio
	noise.Add(trust*ratio, o.quiet)
	noise.Add((1-trust)*passed/expected(white), white)
	return noise
}

// heldOutPower returns the mean power per sample that the filter passes of windows spread along the
// readout, outside the calibration region. It reports false if there is no room for them.
func heldOutPower(n *nullSpace, c *centre) (float64, bool) {
	const enough, fewestStarts = 200, 12
	var free, starts []int
	for i := c.measured[0]; i+n.samples <= c.measured[1]; i++ {
		if i+n.samples <= c.calibration[0] || i >= c.calibration[1] {
			free = append(free, i)
		}
	}
	if len(free) < fewestStarts {
		return 0, false
	}
	count := min(len(free), max(fewestStarts, enough/(c.lines()-n.lines+1)))
	for i := range count {
		starts = append(starts, free[(2*i+1)*len(free)/(2*count)])
	}
	passed := cmat.Product(n.filter, n.gather(c, starts))
	return cmat.Energy(passed.Data) / float64(passed.Cols*n.samples*n.lines), true
}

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
