package fft

import (
	"math"
	"slices"

	"snapmri/internal/lanes"
)

// Plan computes some lines of the centred orthonormal transform of weighted signals, lanes.Width of
// them at once. It is safe for concurrent use.
//
// Butterflies split a signal in place into blocks, each of which holds the frequencies of one residue.
// A dense product then forms only the wanted lines from them. It takes care of the order, the centring and
// any prime factor that has no butterfly. Where that factor is large, the signal is padded to a
// convenient length instead, and the lines are interpolated from its transform.
type Plan struct {
	// Size is the length of a padded signal. Point i lies at Offset+i, and the rest must be finite.
	Size, Offset int

	kernels  *lanes.Kernels
	passes   []pass
	dense    lanes.Dense
	stencils []lanes.Stencil
	taper    []float32 // undoes the interpolation's roll-off; nil without padding
}

// pass is one round of butterflies. The first has the caller's weights in place of twiddles.
type pass struct {
	*lanes.Butterfly
	radix, blocks int
	twiddles      []lanes.Vector
}

// NewPlan plans a transform of length n. Line i of its result has frequencies[i] cycles per n points,
// which lies between -n and n.
func NewPlan(k *lanes.Kernels, n int, frequencies []int) *Plan {
	r := cheapest(k, n, len(frequencies))
	p := &Plan{Size: r.size, Offset: r.size/2 - n/2, kernels: k}
	residues := []int{0} // of the frequencies in each block, modulo the number of blocks
	for _, radix := range r.radices {
		step := pass{Butterfly: &k.Butterflies[radix], radix: radix, blocks: len(residues)}
		var next []int
		for _, residue := range residues {
			for j := range radix {
				next = append(next, residue+j*step.blocks)
				step.twiddles = append(step.twiddles, lanes.Splat(lanes.Root(residue*j, step.blocks*radix)))
			}
		}
		p.passes, residues = append(p.passes, step), next
	}
	if p.Size == n {
		p.planDense(frequencies, residues)
	} else {
		p.planStencils(n, frequencies, residues)
	}
	return p
}

func (p *Plan) planDense(frequencies, residues []int) {
	n, d := p.Size, &p.dense
	d.Size = n / len(residues)
	lines := make([][]int, len(residues))
	for i, f := range frequencies {
		lines[(f+n)%len(residues)] = append(lines[(f+n)%len(residues)], i)
	}
	for block, residue := range residues {
		left := lines[residue]
		groups := max(1, (len(left)+p.kernels.GroupLines-1)/p.kernels.GroupLines)
		for g := range groups {
			group := left[:len(left)/(groups-g)]
			left = left[len(group):]
			d.Groups = append(d.Groups, lanes.Group{Start: block * d.Size, Lines: len(group), Repeats: g > 0})
			// Positions count half points from the middle of the block, which makes the coefficients symmetric.
			for _, i := range group {
				shift := lanes.Root(frequencies[i]*(d.Size-1-n/2*2), 2*n)
				d.Lines = append(d.Lines, lanes.Line{Index: i, Factor: complex64(shift / complex(math.Sqrt(float64(n)), 0))})
			}
			for j := range d.Size / 2 {
				for _, i := range group {
					d.Coefficients = append(d.Coefficients, complex64(lanes.Root(frequencies[i]*(2*j-d.Size+1), 2*n)))
				}
			}
		}
	}
}

// Pack lays out a weight for each of the n points as Forward and Adjoint need it. The length of dst is Size.
func (p *Plan) Pack(dst, weights []lanes.Vector) {
	radix := p.passes[0].radix
	stride := p.Size / radix
	for i := range stride {
		for j := range radix {
			w, point := &dst[i*radix+j], j*stride+i-p.Offset
			switch {
			case p.taper == nil:
				*w = weights[point]
			case point < 0 || point >= len(weights):
				*w = lanes.Vector{}
			default:
				for l, z := range weights[point] {
					w[l] = complex(real(z)*p.taper[point], imag(z)*p.taper[point])
				}
			}
		}
	}
}

// Forward sets lines to the transform of the sum of signals times their packed weights. Both x and
// weights hold runs of Size. So does work, the scratch space, which may be x if there is one signal.
func (p *Plan) Forward(lines, x, weights, work []lanes.Vector) {
	work = work[:p.Size]
	for at := 0; at < len(x); at += p.Size {
		p.passes[0].Forward(work, x[at:], weights[at:], 1, at > 0)
	}
	for _, step := range p.passes[1:] {
		step.Forward(work, work, step.twiddles, step.blocks, false)
	}
	if p.taper == nil {
		p.kernels.Dense(lines, work, &p.dense)
	} else {
		p.kernels.Interpolate(lines, work, p.stencils)
	}
}

// Adjoint adds the adjoint of Forward to x. The padding gets zero.
func (p *Plan) Adjoint(x, lines, weights, work []lanes.Vector) {
	work = work[:p.Size]
	if p.taper == nil {
		p.kernels.DenseAdjoint(work, lines, &p.dense)
	} else {
		p.kernels.Spread(work, lines, p.stencils)
	}
	for _, step := range slices.Backward(p.passes[1:]) {
		step.Adjoint(work, work, step.twiddles, step.blocks, false)
	}
	for at := 0; at < len(x); at += p.Size {
		p.passes[0].Adjoint(x[at:at+p.Size], work, weights[at:], 1, true)
	}
}
