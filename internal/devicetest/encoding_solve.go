package devicetest

import (
	"math"
	"math/cmplx"

	"snapmri/device"
)

// system is a device.System with its arrays.
type system struct {
	start, b, lambda array
	steps            int
	tolerance        float32
}

// newSystem has a random start, and a B of the given number of images that is Aᴴ of random samples.
func (p *problem) newSystem(images, steps int) system {
	size := p.samples
	size.N = images
	samples := p.normal(size)
	b := p.byRow(func(a matrix, n, y int) []complex128 { return a.adjointTimes(samples.row(n, y, len(a))) })
	return system{
		start: p.normal(p.image),
		b: p.fill(shape(images, p.image.H, p.image.W, p.image.C), func() (v float64) {
			v, b = b[0].value, b[1:]
			return v
		}),
		lambda: p.fill(shape(images, 1, 1, 1), func() float64 { return 0.2 + p.rng.Float64() }),
		steps:  steps,
	}
}

// A solver finds one row's solution in float64.
type solver func(s system, a matrix, start, b []complex128, lambda float64) []complex128

func (p *problem) checkSolve(name string, s system, reference solver) {
	p.t.Helper()
	dst := p.poisoned(p.image)
	if !p.Solve(dst.Tensor, device.System{
		Start: s.start.Tensor, B: s.b.Tensor, Lambda: s.lambda.Tensor, Steps: s.steps, Tolerance: s.tolerance,
	}) {
		p.t.Skip("no fused solve")
	}
	p.check(dst, p.byRow(func(a matrix, n, y int) []complex128 {
		return reference(s, a, p.pixels(s.start, n, y), p.pixels(s.b, n, y), s.lambda.at(n, 0, 0, 0))
	}), "%v, %s", p.batch, name)
}

func (p *problem) steps() { p.checkSolve("3 steps", p.newSystem(p.image.N, 3), system.iterate) }

func (p *problem) converges() {
	s := p.newSystem(p.image.N, 40)
	s.tolerance = 1e-6
	p.checkSolve("converged", s, system.eliminate)
}

func (p *problem) cases() {
	for _, c := range []struct {
		name   string
		change func(s *system)
	}{
		{"B and Lambda broadcast", func(*system) {}},
		{"no steps", func(s *system) { s.steps = 0 }},
		{"no Start", func(s *system) { s.start = array{} }},
		{"no B", func(s *system) { s.b = array{} }},
		{"neither Start nor B", func(s *system) { s.start, s.b = array{}, array{} }},
		{"rows that stop early", func(s *system) { s.steps, s.tolerance = 8, 0.2 }},
		{"steps past convergence", func(s *system) { s.steps = 30 }},
		{"a row with no residual", func(s *system) {
			for _, a := range []array{s.start, s.b} {
				clear(a.host[:a.W*a.C])
				p.d.Upload(a.Tensor, a.host)
			}
		}},
	} {
		s := p.newSystem(len(p.batch.scans), 2)
		c.change(&s)
		p.checkSolve(c.name, s, system.iterate)
	}
}

// iterate runs conjugate gradients as device.System describes them.
func (s system) iterate(a matrix, x, b []complex128, lambda float64) []complex128 {
	r := plus(b, -1, a.normal(x, 0))
	p, rr := r, dot(r, r)
	limit := rr * math.Pow(float64(s.tolerance), 2)
	for step := 0; step < s.steps && rr > max(limit, 1e-200); step++ {
		q := a.normal(p, lambda)
		alpha := complex(rr/dot(p, q), 0)
		x, r = plus(x, alpha, p), plus(r, -alpha, q)
		p, rr = plus(r, complex(dot(r, r)/rr, 0), p), dot(r, r)
	}
	return x
}

// eliminate solves the system by Gauss-Jordan elimination. A positive definite matrix needs no pivoting.
func (system) eliminate(a matrix, start, b []complex128, lambda float64) []complex128 {
	x, columns := plus(b, complex(lambda, 0), start), make(matrix, len(b))
	for i := range columns {
		unit := make([]complex128, len(b))
		unit[i] = 1
		columns[i] = a.normal(unit, lambda)
	}
	for i, pivot := range columns {
		reduce := func(v []complex128) []complex128 {
			factor := v[i] / pivot[i]
			v = plus(v, -factor, pivot)
			v[i] = factor
			return v
		}
		for j := i + 1; j < len(columns); j++ {
			columns[j] = reduce(columns[j])
		}
		x = reduce(x)
	}
	return x
}

// matrix is A for one row of an image. It has a row for each sample, nil where the acquisition lacks one.
type matrix [][]complex128

// matrices builds each row's A from its definition.
func matrices(a device.Acquisition, samples device.Shape) []matrix {
	all := make([]matrix, a.Rows)
	for y := range all {
		all[y] = make(matrix, samples.W*samples.C/2)
		for coil := range a.Coils {
			for i, line := range a.Lines {
				row := make([]complex128, a.Cols*device.Sets)
				for x := range a.Cols {
					turns := float64((line-a.Cols/2)*(x-a.Cols/2)) / float64(a.Cols)
					wave := cmplx.Rect(1/math.Sqrt(float64(a.Cols)), -2*math.Pi*turns)
					for set := range device.Sets {
						if set == 0 || a.Wrapped[y] {
							row[x*device.Sets+set] = wave * complex128(a.Maps[((y*device.Sets+set)*a.Coils+coil)*a.Cols+x])
						}
					}
				}
				all[y][coil*samples.C/2+i] = row
			}
		}
	}
	return all
}

func (a matrix) times(x []complex128) []complex128 {
	y := make([]complex128, len(a))
	for i, row := range a {
		for j, z := range row {
			y[i] += z * x[j]
		}
	}
	return y
}

func (a matrix) adjointTimes(y []complex128) []complex128 {
	x := make([]complex128, len(a[0]))
	for i, row := range a {
		for j, z := range row {
			x[j] += cmplx.Conj(z) * y[i]
		}
	}
	return x
}

// normal returns (AᴴA + λI) x.
func (a matrix) normal(x []complex128, lambda float64) []complex128 {
	return plus(a.adjointTimes(a.times(x)), complex(lambda, 0), x)
}

// plus returns a + scale b.
func plus(a []complex128, scale complex128, b []complex128) []complex128 {
	c := make([]complex128, len(a))
	for i := range c {
		c[i] = a[i] + scale*b[i]
	}
	return c
}

// dot returns the real part of <a, b>.
func dot(a, b []complex128) (total float64) {
	for i := range a {
		total += real(cmplx.Conj(a[i]) * b[i])
	}
	return total
}
