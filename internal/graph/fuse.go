package graph

import (
	"slices"

	"snapmri/device"
)

// fuse folds into each convolution the ReLU before it and the gate, mask and sum after it.
func fuse(steps []*step) {
	for _, s := range steps {
		fuseReLU(s)
	}
	for _, s := range prune(steps) {
		f, ok := s.op.(pointwise)
		switch {
		case !ok:
		case f == pointwise(device.Positive):
			fuseAfter(s, 0, convMask)
		case f == pointwise{Op: device.Mul, P: 1}:
			_ = fuseAfter(s, 0, convGate) || fuseAfter(s, 1, convGate)
		case f == pointwise{Op: device.Mix, P: 1, Q: 1}:
			_ = fuseAfter(s, 1, convAdd) || fuseAfter(s, 0, convAdd)
		}
	}
}

func fuseReLU(s *step) {
	if len(s.in) == 0 || s.in[0] == nil {
		return
	}
	if f, ok := s.in[0].op.(pointwise); !ok || f != pointwise(device.ReLU) {
		return
	}
	switch op := s.op.(type) {
	case conv:
		op.relu = true
		s.op, s.in[0] = op, s.in[0].in[0]
	case convGradient:
		op.relu = true
		s.op, s.in[0] = op, s.in[0].in[0]
	}
}

// fuseAfter makes s the convolution that is its input i, with its other input in the given slot.
// It declines if the convolution's own result is needed, or could be hoisted.
func fuseAfter(s *step, i, slot int) bool {
	c, other := s.in[i], s.in[1-i]
	if _, ok := c.op.(conv); !ok || c.uses > 1 || c.varying != s.varying || c.shape != s.shape {
		return false
	}
	fits := device.Shape{N: other.shape.N, H: s.shape.H, W: s.shape.W, C: s.shape.C}
	switch slot {
	case convGate:
		fits.H, fits.W = 1, 1
	case convMask:
		fits.N = s.shape.N
	}
	if other.shape != fits || slices.ContainsFunc(c.in[slot:], func(x *step) bool { return x != nil }) {
		return false
	}
	s.op, s.in = c.op, c.in
	s.in[slot] = other
	return true
}
