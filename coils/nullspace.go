package coils

import (
	"math"

	"snapmri/internal/cmat"
)

// A cut says which singular values of the calibration matrix count as signal.
type cut struct {
	relative float64 // to the largest
	noise    float64 // to the largest that noise alone would give
}

// The maps are best when even weak signal stays out of the null space, but only strong signal is
// evidence of a wrap.
var mapCut, wrapCut = cut{0.003, 0.5}, cut{0.02, 3}

// windowSamples is a window's length along the readout. With many coils it is one less, for speed.
const windowSamples = 6

// window is the size of the patches of k-space that calibration relates, laid out as (line, sample, coil).
type window struct{ lines, samples, coils int }

func (w window) size() int { return w.lines * w.samples * w.coils }

// gather returns, one to a column, the windows of the centre that start at the given samples.
func (w window) gather(c *centre, starts []int) cmat.Matrix {
	across := c.lines() - w.lines + 1
	all := cmat.New(w.size(), len(starts)*across)
	for line := range w.lines {
		for sample := range w.samples {
			for i, start := range starts {
				to := all.Block((line*w.samples+sample)*w.coils, i*across, w.coils, across)
				to.Copy(c.sample(start+sample).Block(0, line, w.coils, across))
			}
		}
	}
	return all
}

// nullSpace holds the relations that every window obeys, whatever the anatomy.
//
// ESPIRiT cuts the singular values s of the matrix of windows at a threshold t. Weighting the singular
// vectors by q = t²/(s² + t²) instead needs one inverse in place of a decomposition, and nothing jumps
// when a singular value crosses t.
type nullSpace struct {
	window
	filter cmat.Matrix // q
	maps   series      // of q²: the maps are its eigenvectors with the smallest eigenvalues
	wrap   series      // of q for a wider window and a higher threshold: the identity less ESPIRiT's operator
}

// calibrate finds the null space of the centre, whose coils have at most the given noise covariance.
//
// The wrap needs a wide window, to place it. The maps come from a window with one line less, because
// a short centre holds too few positions of the wide one to show all the signal that it can have.
func calibrate(c *centre, noise cmat.Matrix) *nullSpace {
	const narrowest, widest = 3, 5
	wide := window{min(max(c.lines()/3+1, narrowest), widest), windowSamples, c.coils}
	if c.coils > usualCoils {
		wide.samples--
	}
	narrow := window{max(wide.lines-1, narrowest), wide.samples, c.coils}
	var starts []int
	for i := c.calibration[0]; i+wide.samples <= c.calibration[1]; i++ {
		starts = append(starts, i)
	}
	windows := wide.gather(c, starts)
	wideGram := cmat.Gram(windows)
	// Each wide window holds a narrow one at each end.
	n, skip := narrow.size(), wide.size()-narrow.size()
	narrowGram := cmat.New(n, n)
	narrowGram.Add(0.5, wideGram.Block(0, 0, n, n))
	narrowGram.Add(0.5, wideGram.Block(skip, skip, n, n))

	level := noise.Trace() / float64(c.coils) * float64(c.rows) / float64(c.period)
	filter := mapCut.filter(narrowGram, windows.Cols, level)
	wrap := wrapCut.filter(wideGram, windows.Cols, level)
	return &nullSpace{narrow, filter, narrow.series(cmat.Square(filter)), wide.series(wrap)}
}

// filter returns q for the Gram matrix, which it overwrites, of so many windows with noise of the given power.
func (c cut) filter(gram cmat.Matrix, windows int, noise float64) cmat.Matrix {
	// Noise alone reaches the upper edge of the Marchenko-Pastur law.
	edge := (math.Sqrt(float64(gram.Rows)) + math.Sqrt(float64(windows))) * math.Sqrt(max(noise, 0))
	if t := max(c.relative*math.Sqrt(largestEigenvalue(gram)), c.noise*edge); t > 0 {
		gram.Scale(1 / (t * t))
	}
	return cmat.Inverse(gram, 1)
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
