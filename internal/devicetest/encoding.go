package devicetest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"snapmri/device"
)

// A batch gives the size of some acquisitions and the number of images.
type batch struct {
	rows, cols, images int
	scans              [][2]int // coils and lines
}

var (
	tinyBatches = []batch{
		{1, 1, 1, [][2]int{{1, 1}}},
		{2, 2, 1, [][2]int{{2, 1}}},
		{3, 7, 2, [][2]int{{2, 3}}},
		{2, 8, 1, [][2]int{{1, 8}}},
		{19, 12, 4, [][2]int{{3, 5}, {1, 9}}},
		{4, 15, 3, [][2]int{{2, 15}, {5, 1}, {4, 6}}},
		{3, 23, 2, [][2]int{{3, 8}}},
		{3, 46, 2, [][2]int{{4, 12}, {2, 23}}},
	}
	// realLengths are those of scans, which a device may treat in ways of their own.
	realLengths = []int{193, 213, 256, 320, 322, 368, 372, 386, 396}
)

// RunEncoding checks Encode against dense matrices, one subtest for each method. An element may err by
// tolerance times the largest of its row, and one of Solve by 20 times that. Float32 suits a device that
// computes in float32. The subtests of Solve skip where the device has no fused form.
func RunEncoding(t *testing.T, d device.Device, tolerance float64) {
	all := slices.Clone(tinyBatches)
	for _, cols := range realLengths {
		all = append(all, batch{2, cols, 2, [][2]int{{3, cols / 4}, {2, cols / 8}}})
	}
	for _, test := range []struct {
		name      string
		run       func(*problem)
		batches   []batch
		tolerance float64
	}{
		{"Forward", (*problem).forward, all, tolerance},
		{"Adjoint", (*problem).adjoint, all, tolerance},
		{"Normal", (*problem).normalProduct, all, tolerance},
		{"Identities", (*problem).identities, all, tolerance},
		{"SolveSteps", (*problem).steps, all, 20 * tolerance},
		{"SolveCases", (*problem).cases, tinyBatches, 20 * tolerance},
		{"SolveExactly", (*problem).converges, tinyBatches, 20 * tolerance},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := &suite{t: t, d: d, tolerance: test.tolerance, rng: rand.New(rand.NewPCG(3, 4))}
			for _, b := range test.batches {
				p := s.newProblem(b)
				test.run(p)
				p.Free()
			}
		})
	}
}

// problem is a batch with random maps and lines, on the device and as matrices.
type problem struct {
	*suite
	device.Encoding
	batch          batch
	image, samples device.Shape
	matrices       []matrix // by acquisition, then row
}

func (s *suite) newProblem(b batch) *problem {
	var scans []device.Acquisition
	for i, size := range b.scans {
		scans = append(scans, Acquisition(s.rng, b.rows, b.cols, size[0], size[1]))
		// Only early rows wrap, so that long runs of rows do not.
		for row := range min(b.rows, 5) {
			scans[i].Wrapped[row] = (row+i)%2 == 1
		}
	}
	p := &problem{
		suite: s, batch: b, Encoding: s.d.Encode(scans),
		image: shape(b.images, b.rows, b.cols, device.Channels), samples: device.SampleShape(b.images, scans),
	}
	for _, a := range scans {
		p.matrices = append(p.matrices, matrices(a, p.samples)...)
		clear(a.Maps) // the device has its own copy
	}
	return p
}

// Acquisition returns an acquisition with random lines and random maps of about unit sum of squares.
// No row wraps, though the second set has maps.
func Acquisition(rng *rand.Rand, rows, cols, coils, lines int) device.Acquisition {
	a := device.Acquisition{
		Rows: rows, Cols: cols, Coils: coils, Lines: rng.Perm(cols)[:lines],
		Maps: make([]complex64, rows*device.Sets*coils*cols), Wrapped: make([]bool, rows),
	}
	slices.Sort(a.Lines)
	scale := math.Sqrt(1.5 / float64(coils))
	for i := range a.Maps {
		a.Maps[i] = complex64(complex(scale*(2*rng.Float64()-1), scale*(2*rng.Float64()-1)))
	}
	return a
}

// row returns row y of image n. An absent array gives length zeros.
func (a array) row(n, y, length int) []complex128 {
	row := make([]complex128, length)
	if a.Absent() {
		return row
	}
	for i := range row {
		pair := a.host[index(a.Shape, n, y, 0, 0)+2*i:]
		row[i] = complex128(complex(pair[0], pair[1]))
	}
	return row
}

func (p *problem) pixels(a array, n, y int) []complex128 { return a.row(n, y, p.image.W*device.Sets) }

// byRow lists the rows that f returns, given their matrices.
func (p *problem) byRow(f func(a matrix, n, y int) []complex128) []sum {
	var want []sum
	for n := range p.image.N {
		for y := range p.image.H {
			row, largest := f(p.matrices[n%len(p.batch.scans)*p.image.H+y], n, y), 0.0
			for _, z := range row {
				largest = max(largest, math.Abs(real(z)), math.Abs(imag(z)))
			}
			for _, z := range row {
				want = append(want, sum{real(z), largest}, sum{imag(z), largest})
			}
		}
	}
	return want
}

func (p *problem) forward() {
	dst, x := p.poisoned(p.samples), p.normal(p.image)
	p.Forward(dst.Tensor, x.Tensor)
	want := p.byRow(func(a matrix, n, y int) []complex128 { return a.times(p.pixels(x, n, y)) })
	for i := range want {
		if want[i].value == 0 {
			want[i].scale = 0 // what an acquisition lacks is exactly zero
		}
	}
	p.check(dst, want, "%v", p.batch)
}

func (p *problem) adjoint() {
	dst, samples := p.poisoned(p.image), p.normal(p.samples)
	each(p.samples, func(n, y, coil, c int) {
		if size := p.batch.scans[n%len(p.batch.scans)]; coil >= size[0] || c >= 2*size[1] {
			samples.host[index(p.samples, n, y, coil, c)] = float32(math.NaN())
		}
	})
	p.d.Upload(samples.Tensor, samples.host)
	p.Adjoint(dst.Tensor, samples.Tensor)
	p.check(dst, p.byRow(func(a matrix, n, y int) []complex128 {
		return a.adjointTimes(samples.row(n, y, len(a)))
	}), "%v", p.batch)
}

func (p *problem) normalProduct() {
	dst, x := p.poisoned(p.image), p.normal(p.image)
	p.Normal(dst.Tensor, x.Tensor)
	p.check(dst, p.byRow(func(a matrix, n, y int) []complex128 { return a.normal(p.pixels(x, n, y), 0) }), "%v", p.batch)
}

// identities checks that <Ax, y> = <x, Aᴴy> and <Ax, Ax> = <x, AᴴA x>, and that x is left alone.
func (p *problem) identities() {
	x, y := p.normal(p.image), p.normal(p.samples)
	ax, ay, aax := p.poisoned(p.samples), p.poisoned(p.image), p.poisoned(p.image)
	p.Forward(ax.Tensor, x.Tensor)
	p.Adjoint(ay.Tensor, y.Tensor)
	p.Normal(aax.Tensor, x.Tensor)
	inner := func(a, b array) (total sum) {
		other := device.Read(p.d, b.Tensor)
		for i, v := range device.Read(p.d, a.Tensor) {
			total.add(float64(v) * float64(other[i]))
		}
		return total
	}
	for _, sides := range [][2]sum{{inner(ax, y), inner(x, ay)}, {inner(ax, ax), inner(x, aax)}} {
		if !(math.Abs(sides[0].value-sides[1].value) <= p.tolerance*sides[0].scale) {
			p.t.Errorf("%v: inner products %g and %g differ", p.batch, sides[0].value, sides[1].value)
		}
	}
	p.check(x, p.byRow(func(_ matrix, n, y int) []complex128 { return p.pixels(x, n, y) }), "%v", p.batch)
}
