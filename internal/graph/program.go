package graph

import (
	"slices"

	"snapmri/device"
)

// Store asks for a node's value in a tensor. The tensor may be read by the same program only in an
// elementwise update of itself.
type Store struct {
	Dst   device.Tensor
	Value *Node
}

// step is a node as a program runs it.
type step struct {
	shape   device.Shape
	op      operation
	in      []*step
	varying bool
	value   device.Tensor
	stored  bool // value is the caller's destination
	kept    bool // computed once and read by every run
	uses    int  // readers in the program
	pending int  // readers yet to run
}

// temporary reports whether the step's memory is free again after its last reader.
func (s *step) temporary() bool {
	_, isLeaf := s.op.(leaf)
	return !isLeaf && !s.stored && !s.kept
}

// Program computes a set of stores, once or many times.
type Program struct {
	dev     device.Device
	steps   []*step
	started bool
}

// Compile plans the stores for d. What depends on no Variable is computed by the first run only.
func Compile(d device.Device, stores ...Store) *Program {
	roots, taken := make([]*Node, len(stores)), map[*Node]bool{}
	for i, s := range stores {
		roots[i] = s.Value
		switch s.Value.op.(type) {
		case leaf, alias:
			taken[s.Value] = true
		}
		if taken[s.Value] { // it lives elsewhere, so store a copy
			roots[i] = Affine(1, s.Value, 0)
		}
		taken[s.Value] = true
	}
	var steps []*step
	of := map[*Node]*step{}
	for _, n := range ancestors(roots...) {
		if _, ok := n.op.(alias); ok {
			of[n] = of[n.in[0]]
			continue
		}
		s := &step{shape: n.Shape, op: n.op, varying: n.varying, in: make([]*step, len(n.in))}
		for i, x := range n.in {
			s.in[i] = of[x]
		}
		of[n], steps = s, append(steps, s)
	}
	for i, n := range roots {
		of[n].value, of[n].stored = stores[i].Dst, true
	}
	fuse(steps)
	steps = prune(steps)
	hoist(steps)
	return &Program{dev: d, steps: steps}
}

// prune counts each step's readers and returns those that a store depends on.
func prune(steps []*step) []*step {
	for _, s := range steps {
		s.uses = 0
	}
	for _, s := range slices.Backward(steps) {
		if s.stored {
			s.uses++
		}
		for _, x := range s.in {
			if x != nil && s.uses > 0 {
				x.uses++
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.uses == 0 })
}

// hoist marks the results that later runs read without computing them again.
func hoist(steps []*step) {
	for _, s := range steps {
		for _, x := range s.in {
			if x != nil && s.varying && !x.varying && x.temporary() {
				x.kept = true
			}
		}
	}
}

// Run queues the program's work on its device.
func (p *Program) Run() {
	var in []device.Tensor
	for _, s := range p.steps {
		if l, ok := s.op.(leaf); ok {
			s.value = *l.tensor
			continue
		}
		if p.started && !s.varying {
			continue
		}
		in = in[:0]
		for _, x := range s.in {
			if in = append(in, device.Tensor{}); x != nil {
				in[len(in)-1] = x.value
			}
		}
		donor := s.donor()
		if donor != nil {
			s.value = donor.value
		} else if !s.stored {
			s.value = p.dev.Alloc(s.shape)
		}
		s.op.run(p.dev, s.value, in)
		s.pending = s.uses
		for _, x := range s.in {
			if x == nil {
				continue
			}
			if x.pending--; x.pending == 0 && x.temporary() && x != donor {
				p.dev.Free(x.value)
			}
		}
	}
	p.started = true
}

// donor returns an input that s may overwrite, which keeps the data in cache, or nil.
func (s *step) donor() *step {
	var candidates []*step
	switch s.op.(type) {
	case pointwise:
		candidates = s.in
	case conv:
		candidates = s.in[convAdd:]
	}
	for _, x := range candidates {
		if x != nil && !s.stored && x.temporary() && x.pending == 1 && x.shape == s.shape {
			return x
		}
	}
	return nil
}

// Free releases the hoisted results.
func (p *Program) Free() {
	for _, s := range p.steps {
		if s.kept && p.started {
			p.dev.Free(s.value)
		}
	}
}

// Run computes the stores once.
func Run(d device.Device, stores ...Store) {
	p := Compile(d, stores...)
	p.Run()
	p.Free()
}

// Read computes the nodes and copies their values to the host.
func Read(d device.Device, nodes ...*Node) [][]float32 {
	arena := Arena{Device: d}
	defer arena.Free()
	values := make([][]float32, len(nodes))
	for i, t := range arena.Eval(nodes...) {
		values[i] = device.Read(d, t)
	}
	return values
}
