package coils

import (
	"math"

	"snapmri/internal/cmat"
)

var (
	kernelSamples = 6
	kernelLines   = func(lines int) int { return min(5, max(3, (lines+1)/3+1)) }
	// threshold is the singular value, relative to the largest, that divides signal from null space.
	threshold = 0.01
	// noiseMargin keeps the square of the threshold this many times above the noise's largest.
	noiseMargin = 2.0
	wrapMix     = 2.0
)

// nullSpace holds the relations that every small window of k-space obeys, whatever the anatomy.
//
// ESPIRiT cuts the singular values s of the matrix of windows at a threshold t. Weighting them by
// q = t²/(s² + t²) instead needs one inverse in place of a decomposition, and no result jumps when a
// singular value crosses t. The maps come from q², which keeps weak signal out of the null space.
// Wrap is judged by 2q - q², which counts only strong signal as evidence.
type nullSpace struct {
	samples, lines int         // the window's size
	filter         cmat.Matrix // q, over windows laid out as (sample, line, coil)
	maps, wrap     cmat.Matrix // the lags of q² and of 2q - q²
}

// calibrate finds the null space of the centre, whose coils have at most the given noise covariance.
func calibrate(c *centre, noise cmat.Matrix) *nullSpace {
	n := &nullSpace{samples: kernelSamples, lines: kernelLines(c.lines())}
	var starts []int
	for i := c.calibration[0]; i+n.samples <= c.calibration[1]; i++ {
		starts = append(starts, i)
	}
	windows := n.windows(c, starts)
	gram := cmat.Gram(windows)

	// Noise alone reaches the upper edge of the Marchenko-Pastur law.
	edge := math.Sqrt(float64(windows.Rows)) + math.Sqrt(float64(windows.Cols))
	cut := max(threshold*threshold*largestEigenvalue(gram), noiseMargin*edge*edge*noise.Trace()/float64(c.coils))
	if cut > 0 {
		gram.Scale(1 / cut)
	}
	n.filter = cmat.Inverse(gram, 1)
	n.maps, n.wrap = n.lags(cmat.Square(n.filter)), n.lags(n.filter)
	n.wrap.Scale(wrapMix)
	n.wrap.Add(1-wrapMix, n.maps)
	return n
}

// windows returns, one to a column, the windows that start at the given readout samples.
func (n *nullSpace) windows(c *centre, starts []int) cmat.Matrix {
	across := c.lines() - n.lines + 1
	all := cmat.New(n.samples*n.lines*c.coils, len(starts)*across)
	for k, start := range starts {
		for i := range n.samples {
			for j := range n.lines {
				all.Block((i*n.lines+j)*c.coils, k*across, c.coils, across).Copy(c.sample(start+i).Block(0, j, c.coils, across))
			}
		}
	}
	return all
}

// largestEigenvalue estimates it for a Gram matrix, by power iteration from its strongest row.
func largestEigenvalue(gram cmat.Matrix) (value float64) {
	const steps = 8
	v := cmat.New(1, gram.Rows)
	v.Data[ranked(gram.Rows, gram.Diagonal)[gram.Rows-1]] = 1
	for range steps {
		v = cmat.Product(v, gram)
		if value = math.Sqrt(cmat.Energy(v.Data)); value == 0 {
			break
		}
		v.Scale(1 / value)
	}
	return value
}

// lags averages an operator on windows into a convolution. The result is (readout lag, line lag, coil,
// coil), and its Fourier series is a matrix across coils at each pixel, with eigenvalues from 0 to 1.
func (n *nullSpace) lags(operator cmat.Matrix) cmat.Matrix {
	size := n.samples * n.lines
	coils := operator.Rows / size
	out := cmat.New(2*n.samples-1, (2*n.lines-1)*coils*coils)
	for a := range size {
		for b := range size {
			along, across := a/n.lines-b/n.lines+n.samples-1, a%n.lines-b%n.lines+n.lines-1
			cmat.Of(out.Row(along)[across*coils*coils:], coils, coils).Add(1/float64(size), operator.Block(a*coils, b*coils, coils, coils))
		}
	}
	return out
}

// heldOutPower returns the mean power that the filter passes of windows spread along the readout,
// outside the calibration region. It reports false if there is no room for them.
func (n *nullSpace) heldOutPower(c *centre) (float64, bool) {
	const enough = 400 // windows
	var free, starts []int
	for i := c.measured[0]; i+n.samples <= c.measured[1]; i++ {
		if i+n.samples <= c.calibration[0] || i >= c.calibration[1] {
			free = append(free, i)
		}
	}
	if len(free) < 2*n.samples {
		return 0, false
	}
	count := min(len(free), 1+enough/(c.lines()-n.lines+1))
	for i := range count {
		starts = append(starts, free[(2*i+1)*len(free)/(2*count)])
	}
	passed := cmat.Product(n.filter, n.windows(c, starts))
	return cmat.Energy(passed.Data) / float64(passed.Cols*n.samples*n.lines), true
}

// meanOverRows returns the matrix whose inner product with a noise covariance is the heldOutPower
// of that noise. The padding rows hold none.
func (n *nullSpace) meanOverRows(c *centre) cmat.Matrix {
	sum := cmat.New(1, n.maps.Rows)
	for row := range c.rows {
		sum.Add(1/float64(c.period), waves([]float64{float64(row - c.rows/2)}, c.period, 1-n.samples, n.maps.Rows))
	}
	return cmat.Of(cmat.Product(sum, n.maps).Data[(n.lines-1)*c.coils*c.coils:], c.coils, c.coils)
}

// waves returns exp(2πi x k / period), with a row for each x and a column for each of count k from first.
func waves(xs []float64, period, first, count int) cmat.Matrix {
	m := cmat.New(len(xs), count)
	for i, x := range xs {
		for k := range count {
			m.Row(i)[k] = cmat.Turn(x * float64(first+k) / float64(period))
		}
	}
	return m
}
