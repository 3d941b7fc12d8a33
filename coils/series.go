package coils

import "snapmri/internal/cmat"

// series is a Fourier series over the image whose value at a pixel is a matrix across coils.
type series struct {
	window
	terms cmat.Matrix // (sample lag, line lag, coil, coil)
}

// series averages an operator on windows into a convolution, which acts on each pixel alone.
func (w window) series(operator cmat.Matrix) series {
	terms := cmat.New(2*w.samples-1, (2*w.lines-1)*w.coils*w.coils)
	places := w.lines * w.samples
	for a := range places {
		for b := range places {
			line, sample := a/w.samples-b/w.samples+w.lines-1, a%w.samples-b%w.samples+w.samples-1
			term := cmat.Of(terms.Row(sample)[line*w.coils*w.coils:], w.coils, w.coils)
			term.Add(1/float64(places), operator.Block(a*w.coils, b*w.coils, w.coils, w.coils))
		}
	}
	return series{w, terms}
}

// atRows sums the series along the readout, for rows at the given distances from the middle one.
// The result is (row, line lag, coil, coil).
func (s series) atRows(c *centre, rows []float64) cmat.Matrix {
	return cmat.Product(waves(rows, c.period, 1-s.samples, s.terms.Rows), s.terms)
}

// onGrid returns a function that gives the series at a row of nodes, as (node col, coil, coil).
// Each call overwrites the result of the last.
func (s series) onGrid(c *centre, g *grid) func(row int) cmat.Matrix {
	rows := s.atRows(c, g.rows.positions())
	across := waves(g.cols.positions(), c.cols, 1-s.lines, 2*s.lines-1)
	values := cmat.New(g.cols.nodes, s.coils*s.coils)
	return func(row int) cmat.Matrix {
		values.Mul(across, cmat.Of(rows.Row(row), across.Cols, values.Cols))
		return values
	}
}

// mean returns the series' mean over the padded field of view, with the padding counted as zero.
func (s series) mean(c *centre) cmat.Matrix {
	const count = 32
	var rows []float64
	for i := range count {
		rows = append(rows, (float64(i)+0.5)*float64(c.rows)/count-0.5-float64(c.rows/2))
	}
	values, mean := s.atRows(c, rows), cmat.New(s.coils, s.coils)
	for i := range count {
		mean.Add(float64(c.rows)/float64(count*c.period), cmat.Of(values.Row(i)[(s.lines-1)*s.coils*s.coils:], s.coils, s.coils))
	}
	return mean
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
