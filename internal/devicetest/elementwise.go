package devicetest

import (
	"math"

	"snapmri/device"
)

// images have sizes on both sides of a vector's and a thread block's.
var images = []device.Shape{
	shape(1, 1, 1, 1), shape(4, 3, 5, 4), shape(2, 2, 19, 1), shape(2, 3, 9, 2),
	shape(2, 2, 7, 8), shape(2, 3, 6, 3), shape(2, 2, 3, 16), shape(2, 1, 2, 37),
}

// broadcasts returns the shapes that broadcast to s.
func broadcasts(s device.Shape) []device.Shape {
	var all []device.Shape
	seen := map[device.Shape]bool{}
	for _, n := range []int{s.N, (s.N + 1) / 2, 1} {
		each(shape(1, 2, 2, 2), func(_, h, w, c int) {
			if b := shape(n, [2]int{s.H, 1}[h], [2]int{s.W, 1}[w], [2]int{s.C, 1}[c]); !seen[b] {
				all, seen[b] = append(all, b), true
			}
		})
	}
	return all
}

// functions gives each Op, in order, with its number of operands.
var functions = []struct {
	operands int
	terms    func(a, b, p, q float64) []float64
}{
	device.Fill:   {0, func(_, _, p, _ float64) []float64 { return []float64{p} }},
	device.Affine: {1, func(a, _, p, q float64) []float64 { return []float64{p * a, q} }},
	device.Mix:    {2, func(a, b, p, q float64) []float64 { return []float64{p * a, q * b} }},
	device.Mul:    {2, func(a, b, p, _ float64) []float64 { return []float64{p * a * b} }},
	device.Div:    {2, func(a, b, p, q float64) []float64 { return []float64{p * a / (b + q)} }},
	device.Sqrt:   {1, func(a, _, p, q float64) []float64 { return []float64{math.Sqrt(p*a + q)} }},
	// Near 1, the error of a logarithm is absolute.
	device.Log:   {1, func(a, _, p, q float64) []float64 { return []float64{math.Log(p*a + q), 0.1, -0.1} }},
	device.Exp:   {1, func(a, _, p, q float64) []float64 { return []float64{math.Exp(p*a + q)} }},
	device.Clamp: {1, func(a, _, p, q float64) []float64 { return []float64{min(max(a, p), q)} }},
	device.Inside: {2, func(a, b, p, q float64) []float64 {
		if p < b && b < q {
			return []float64{a}
		}
		return nil
	}},
}

func (s *suite) checkMap(dst array, f device.Func, a, b array) {
	operands := []array{a, b}[:functions[f.Op].operands]
	var tensors [2]device.Tensor
	for i, o := range operands {
		tensors[i] = o.Tensor
	}
	s.d.Map(dst.Tensor, f, tensors[0], tensors[1])
	s.check(dst, expect(dst.Shape, func(want *sum, n, y, x, c int) {
		for _, term := range functions[f.Op].terms(a.at(n, y, x, c), b.at(n, y, x, c), float64(f.P), float64(f.Q)) {
			want.add(term)
		}
	}), "Map %+v of %v and %v", f, a.Shape, b.Shape)
}

func (s *suite) maps() {
	// Quarters from -0.5 to 2 stay in every domain and hit the limits of Clamp and Inside exactly.
	operand := func(size device.Shape) array {
		return s.fill(size, func() float64 { return float64(s.rng.IntN(11)-2) / 4 })
	}
	for op := range functions {
		f := device.Func{Op: device.Op(op), P: 0.75, Q: 1.5}
		for _, size := range images {
			s.checkMap(s.poisoned(size), f, operand(size), operand(size))
		}
		size := shape(2, 13, 101, 4)
		a := operand(size)
		s.checkMap(a, f, a, operand(shape(2, 1, 1, 1)))
		b := operand(size)
		s.checkMap(b, f, operand(shape(1, 13, 101, 1)), b)
	}
	for _, size := range images {
		all := broadcasts(size)
		for _, b := range all {
			f := device.Func{Op: device.Mix, P: 2, Q: -3}
			s.checkMap(s.poisoned(size), f, s.normal(size), s.normal(b))
			s.checkMap(s.poisoned(size), f, s.normal(b), s.normal(all[s.rng.IntN(len(all))]))
		}
	}
}

// ranges checks the transcendental functions far from 1, and the limits that a mask or a floor relies on.
func (s *suite) ranges() {
	size := shape(1, 1, 1, 999)
	for _, op := range []device.Op{device.Sqrt, device.Log, device.Exp} {
		a := s.fill(size, func() float64 {
			v := 120*s.rng.Float64() - 60
			if op == device.Exp {
				return v
			}
			return math.Exp(v)
		})
		s.checkMap(s.poisoned(size), device.Func{Op: op, P: 1}, a, a)
	}
	for _, limit := range []struct {
		op      device.Op
		a, want float64
	}{{device.Sqrt, 0, 0}, {device.Log, 0, math.Inf(-1)}, {device.Exp, -1e9, 0}, {device.Exp, 1e9, math.Inf(1)}} {
		a := s.fill(shape(1, 1, 1, 1), func() float64 { return limit.a })
		s.d.Map(a.Tensor, device.Func{Op: limit.op, P: 1}, a.Tensor, device.Tensor{})
		s.check(a, []sum{{value: limit.want}}, "Op %d of %g", limit.op, limit.a)
	}
}

func (s *suite) sums() {
	for _, size := range append([]device.Shape{shape(2, 13, 101, 4)}, images...) {
		for _, b := range broadcasts(size) {
			dst, src, want := s.poisoned(b), s.normal(size), make([]sum, b.Len())
			s.d.Sum(dst.Tensor, src.Tensor)
			each(size, func(n, y, x, c int) { want[index(b, n, y, x, c)].add(src.at(n, y, x, c)) })
			s.check(dst, want, "Sum of %v", size)
		}
	}
}

func (s *suite) joins() {
	for _, widths := range [][]int{{3}, {1, 1}, {2, 2}, {4, 4, 1, 1, 2, 4, 1, 3}, {16, 4, 12}, {5, 37, 1}} {
		for _, size := range images {
			var parts []device.Tensor
			var channels []func(n, y, x int) float64
			for _, width := range widths {
				all := broadcasts(shape(size.N, size.H, size.W, 1))
				b := all[s.rng.IntN(2)*s.rng.IntN(len(all))]
				part := s.normal(shape(b.N, b.H, b.W, width))
				parts = append(parts, part.Tensor)
				for c := range width {
					channels = append(channels, func(n, y, x int) float64 { return part.at(n, y, x, c) })
				}
			}
			dst := s.poisoned(shape(size.N, size.H, size.W, len(channels)))
			s.d.Join(dst.Tensor, parts)
			s.check(dst, expect(dst.Shape, func(want *sum, n, y, x, c int) { want.add(channels[c](n, y, x)) }),
				"Join of widths %v", widths)
		}
	}
}

func (s *suite) picks() {
	for _, size := range images {
		for range 4 {
			from := s.rng.IntN(size.C)
			dst, src := s.poisoned(shape(size.N, size.H, size.W, 1+s.rng.IntN(size.C-from))), s.normal(size)
			s.d.Pick(dst.Tensor, src.Tensor, from)
			s.check(dst, expect(dst.Shape, func(want *sum, n, y, x, c int) { want.add(src.at(n, y, x, from+c)) }),
				"Pick from channel %d of %v", from, size)
		}
	}
}

func (s *suite) blurs() {
	for _, size := range append([]device.Shape{shape(2, 9, 21, 2)}, images...) {
		for _, radius := range []int{0, 1, 2, 7} {
			dst, src := s.poisoned(size), s.normal(size)
			s.d.Blur(dst.Tensor, src.Tensor, radius)
			s.check(dst, expect(size, func(want *sum, n, y, x, c int) {
				top, left := max(y-radius, 0), max(x-radius, 0)
				window := shape(1, min(y+radius+1, size.H)-top, min(x+radius+1, size.W)-left, 1)
				each(window, func(_, j, k, _ int) { want.add(src.at(n, top+j, left+k, c) / float64(window.Len())) })
			}), "Blur of radius %d", radius)
		}
	}
}

func (s *suite) products() {
	for _, m := range [][4]int{{1, 1, 1, 1}, {3, 5, 7, 3}, {2, 37, 16, 16}, {1, 16, 145, 33}, {1, 19, 64, 64}, {1, 3, 5, 83}} {
		count, rows, inner, columns := m[0], m[1], m[2], m[3]
		for _, transpose := range []bool{false, true} {
			a, b := s.normal(shape(count, 1, rows, inner)), s.normal(shape(count, 1, inner, columns))
			if transpose {
				a.W, a.C = a.C, a.W
			}
			dst := s.poisoned(shape(count, 1, rows, columns))
			s.d.MatMul(dst.Tensor, a.Tensor, b.Tensor, transpose)
			s.check(dst, expect(dst.Shape, func(want *sum, n, _, row, column int) {
				for k := range inner {
					if transpose {
						want.add(a.at(n, 0, k, row) * b.at(n, 0, k, column))
					} else {
						want.add(a.at(n, 0, row, k) * b.at(n, 0, k, column))
					}
				}
			}), "MatMul of %v and %v, transposed %t", a.Shape, b.Shape, transpose)
		}
	}
}

func (s *suite) normals() {
	for _, size := range append([]device.Shape{shape(3, 33, 101, 3)}, images...) {
		dst, key, first := s.poisoned(size), s.rng.Uint64(), s.rng.Uint32()
		s.d.Random(dst.Tensor, key, first)
		s.check(dst, expect(size, func(want *sum, n, y, x, c int) {
			i := index(size, 0, y, x, c)
			even, odd := device.Normals(key, first+uint32(n), uint32(i/2))
			*want = sum{float64([2]float32{even, odd}[i%2]), 1}
		}), "Random")
	}
}
