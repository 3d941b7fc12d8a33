package devicetest

import (
	"fmt"

	"snapmri/device"
)

var kinds = []device.Kind{device.Point, device.Same, device.Down, device.Up}

// A layer is a convolution from one shape to another.
type layer struct {
	kind    device.Kind
	in, out device.Shape
}

func (l layer) String() string { return fmt.Sprintf("kind %d from %v to %v", l.kind, l.in, l.out) }

// newLayer takes the size of the larger side.
func newLayer(kind device.Kind, n, h, w, in, out int) layer {
	l := layer{kind, shape(n, h, w, in), shape(n, h, w, out)}
	switch kind {
	case device.Down:
		l.out = shape(n, (h+1)/2, (w+1)/2, out)
	case device.Up:
		l.in = shape(n, (h+1)/2, (w+1)/2, in)
	}
	return l
}

// layers covers each kind with channel counts and sizes that fill, miss and straddle a kernel's tiles.
func layers() []layer {
	var all []layer
	for _, kind := range kinds {
		for _, s := range [][5]int{
			{1, 1, 1, 1, 1}, {3, 1, 1, 7, 40}, {2, 5, 7, 3, 5}, {1, 4, 51, 4, 16}, {2, 3, 27, 16, 16}, {1, 18, 3, 16, 4},
			{1, 3, 14, 21, 16}, {1, 2, 26, 16, 32}, {2, 3, 5, 32, 32}, {1, 3, 7, 32, 64}, {1, 4, 3, 64, 64}, {1, 2, 3, 19, 83},
			{2, 99, 171, 2, 1},
		} {
			all = append(all, newLayer(kind, s[0], s[1], s[2], s[3], s[4]))
		}
	}
	return all
}

// terms calls f with the indices of the input, weight and output of every product in the layer.
func (l layer) terms(f func(in, weight, out int)) {
	side, grid := [...]int{1, 3, 2, 2}[l.kind], l.out
	if l.kind == device.Up {
		grid = l.in
	}
	each(shape(grid.N, grid.H, grid.W, side*side), func(n, y, x, tap int) {
		j, k := tap/side, tap%side
		inY, inX, outY, outX := y, x, y, x
		switch l.kind {
		case device.Same:
			inY, inX = y+j-1, x+k-1
		case device.Down:
			inY, inX = 2*y+j, 2*x+k
		case device.Up:
			outY, outX = 2*y+j, 2*x+k
		}
		if inY < 0 || inX < 0 || inY >= l.in.H || inX >= l.in.W || outY >= l.out.H || outX >= l.out.W {
			return
		}
		in, out := index(l.in, n, inY, inX, 0), index(l.out, n, outY, outX, 0)
		for i := range l.in.C {
			for o := range l.out.C {
				f(in+i, (tap*l.in.C+i)*l.out.C+o, out+o)
			}
		}
	})
}

func activate(v float32, relu bool) float64 {
	if relu {
		v = max(v, 0)
	}
	return float64(v)
}

// options is a set of the ways to call Conv.
type options int

const (
	adjoint options = 1 << iota
	relu
	noBias
	gated
	masked
	added
	inPlace    // Add is dst; without it, Gate and Add broadcast along N
	allOptions = 1<<iota - 1
)

func (o options) has(option options) bool { return o&option != 0 }

func (s *suite) checkConv(l layer, o options) {
	from, to := l.in, l.out
	if o.has(adjoint) {
		from, to = to, from
	}
	weights, x, dst := s.normal(l.kind.Weights(l.in.C, l.out.C)), s.normal(from), s.poisoned(to)
	filter := s.d.Pack(l.kind, weights.Tensor, o.has(adjoint))
	s.held = append(s.held, filter.Packed)
	if filter.In != from.C || filter.Out != to.C || o.has(adjoint) && filter.Kind != l.kind.Adjoint() {
		s.t.Fatalf("%v: Pack gave kind %d from %d to %d channels", l, filter.Kind, filter.In, filter.Out)
	}

	var gate, mask, add array
	batch := 1
	if o.has(inPlace) {
		batch = to.N
	}
	if o.has(gated) {
		gate = s.normal(shape(batch, 1, 1, to.C))
	}
	if o.has(masked) {
		mask = s.fill(to, func() float64 { return float64(s.rng.IntN(4) - 1) })
	}
	if o.has(added) {
		if add = s.normal(shape(batch, to.H, to.W, to.C)); o.has(inPlace) {
			dst = add
		}
	}
	s.d.Conv(dst.Tensor, x.Tensor, device.Conv{
		Filter: filter, ReLU: o.has(relu), NoBias: o.has(noBias), Gate: gate.Tensor, Mask: mask.Tensor, Add: add.Tensor,
	})

	linear := make([]sum, to.Len())
	l.terms(func(in, weight, out int) {
		if o.has(adjoint) {
			in, out = out, in
		}
		linear[out].add(activate(x.host[in], o.has(relu)) * float64(weights.host[weight]))
	})
	s.check(dst, expect(to, func(want *sum, n, y, x, c int) {
		if *want = linear[index(to, n, y, x, c)]; !o.has(noBias | adjoint) {
			want.add(weights.at(0, 0, weights.W-1, c))
		}
		if o.has(gated) {
			g := gate.at(n, 0, 0, c)
			*want = sum{want.value * g, want.scale * max(g, -g)}
		}
		if o.has(masked) && mask.at(n, y, x, c) <= 0 {
			*want = sum{}
		}
		if o.has(added) {
			want.add(add.at(n, y, x, c))
		}
	}), "%v with options %07b", l, o)
}

func (s *suite) convs() {
	for _, l := range layers() {
		s.checkConv(l, 0)
		s.checkConv(l, allOptions&^(adjoint|noBias))
		s.checkConv(l, adjoint|masked|added)
	}
}

func (s *suite) epilogues() {
	for _, kind := range kinds {
		for o := range options(allOptions + 1) {
			s.checkConv(newLayer(kind, 2, 2, 3, 4, []int{3, 16}[s.rng.IntN(2)]), o)
		}
	}
}

func (s *suite) gradients() {
	for _, l := range layers() {
		for _, relu := range []bool{false, true} {
			x, dy, dst := s.normal(l.in), s.normal(l.out), s.poisoned(l.kind.Weights(l.in.C, l.out.C))
			s.d.ConvGradient(dst.Tensor, x.Tensor, dy.Tensor, l.kind, relu)
			want := make([]sum, dst.Len())
			l.terms(func(in, weight, out int) { want[weight].add(activate(x.host[in], relu) * float64(dy.host[out])) })
			each(l.out, func(n, y, x, c int) { want[len(want)-l.out.C+c].add(dy.at(n, y, x, c)) })
			s.check(dst, want, "%v with relu %t", l, relu)
		}
	}
}
