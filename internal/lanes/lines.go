package lanes

// Dense forms lines, each from one block of Size points. Points j and Size-1-j have conjugate
// coefficients, which halves the work, and a middle point has the coefficient 1.
type Dense struct {
	Size         int
	Groups       []Group     // at least one for each block, even if it has no lines
	Lines        []Line      // those of each group in turn
	Coefficients []complex64 // by group, then j below Size/2, then line
}

// Group is a few lines that are formed together from the same block.
type Group struct {
	Start   int // the block's first point
	Lines   int
	Repeats bool // whether an earlier group has the same block
}

// Line says where a sum goes, and what multiplies it on the way.
type Line struct {
	Index  int
	Factor complex64
}

// Dense sets lines from points.
func (k *Kernels) Dense(lines, points []Vector, d *Dense) { k.dense(lines[:len(d.Lines)], points, d) }

// DenseAdjoint sets points from lines.
func (k *Kernels) DenseAdjoint(points, lines []Vector, d *Dense) {
	k.denseAdjoint(points, lines[:len(d.Lines)], d)
}

// each visits the lines. Coefficient j of a line is at j*g.Lines.
func (d *Dense) each(visit func(g Group, line Line, coefficients []complex64)) {
	lines, coefficients := d.Lines, d.Coefficients
	for _, g := range d.Groups {
		for i, line := range lines[:g.Lines] {
			visit(g, line, coefficients[min(i, len(coefficients)):])
		}
		lines, coefficients = lines[g.Lines:], coefficients[d.Size/2*g.Lines:]
	}
}

func dense(lines, points []Vector, d *Dense) {
	d.each(func(g Group, line Line, coefficients []complex64) {
		var sum Vector
		block := points[g.Start:][:d.Size]
		if d.Size%2 == 1 {
			sum = block[d.Size/2]
		}
		for j := range d.Size / 2 {
			sum.addTimes(coefficients[j*g.Lines], &block[j])
			sum.addTimes(conj(coefficients[j*g.Lines]), &block[d.Size-1-j])
		}
		lines[line.Index] = Vector{}
		lines[line.Index].addTimes(line.Factor, &sum)
	})
}

func denseAdjoint(points, lines []Vector, d *Dense) {
	clear(points)
	d.each(func(g Group, line Line, coefficients []complex64) {
		var v Vector
		v.addTimes(conj(line.Factor), &lines[line.Index])
		block := points[g.Start:][:d.Size]
		if d.Size%2 == 1 {
			block[d.Size/2].addTimes(1, &v)
		}
		for j := range d.Size / 2 {
			block[j].addTimes(conj(coefficients[j*g.Lines]), &v)
			block[d.Size-1-j].addTimes(coefficients[j*g.Lines], &v)
		}
	})
}

// Taps is the number of points in a Stencil.
const Taps = 10

// Stencil forms a line as a weighted sum of points.
type Stencil [Taps]struct {
	Point  int32
	Weight float32
}

// Interpolate sets each line by its stencil.
func (k *Kernels) Interpolate(lines, points []Vector, s []Stencil) {
	k.stencil(lines[:len(s)], points, s)
}

// Spread sets points by the adjoint of Interpolate.
func (k *Kernels) Spread(points, lines []Vector, s []Stencil) {
	clear(points)
	k.stencilAdjoint(points, lines[:len(s)], s)
}

func stencil(lines, points []Vector, s []Stencil) {
	clear(lines)
	for i := range s {
		for _, tap := range s[i] {
			lines[i].addTimes(complex(tap.Weight, 0), &points[tap.Point])
		}
	}
}

func stencilAdjoint(points, lines []Vector, s []Stencil) {
	for i := range s {
		for _, tap := range s[i] {
			points[tap.Point].addTimes(complex(tap.Weight, 0), &lines[i])
		}
	}
}
