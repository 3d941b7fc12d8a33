package lanes

import (
	"math"
	"math/cmplx"
)

// Butterfly applies short transforms, whose length is the radix, each after a multiplication by weights.
//
// A signal is a row of blocks. A block holds stride transforms: number i takes its points i, i+stride and
// so on. The weights of a transform lie side by side. If there is one block, each transform has its own;
// otherwise those of a block share theirs.
type Butterfly struct {
	// Cost is the rough number of cycles per Vector, on the scale where a multiply-add takes a half.
	Cost float64

	radix            int
	forward, adjoint func(dst, src, weights []Vector, blocks, stride int, add bool)
}

// Forward sets dst = F (weights src), or adds that to it. Without add, dst may be src.
func (b *Butterfly) Forward(dst, src, weights []Vector, blocks int, add bool) {
	b.forward(dst, src[:len(dst)], weights, blocks, b.stride(dst, weights, blocks), add)
}

// Adjoint sets dst = conj(weights) Fᴴ src, or adds that to it. Without add, dst may be src.
func (b *Butterfly) Adjoint(dst, src, weights []Vector, blocks int, add bool) {
	b.adjoint(dst, src[:len(dst)], weights, blocks, b.stride(dst, weights, blocks), add)
}

func (b *Butterfly) stride(signal, weights []Vector, blocks int) int {
	stride := len(signal) / (blocks * b.radix)
	if stride == 0 || len(weights) < blocks*b.radix || blocks == 1 && len(weights) < len(signal) {
		panic("lanes: signal or weights too short")
	}
	return stride
}

// Root returns exp(-2πi k/n).
func Root(k, n int) complex128 { return cmplx.Rect(1, -2*math.Pi*float64(k%n)/float64(n)) }

// plainRadix is the largest radix in plain Go, where a transform is a matrix product.
const plainRadix = 7

func plainButterfly(radix int) Butterfly {
	var matrix [plainRadix][plainRadix]complex64
	for j := range radix {
		for k := range radix {
			matrix[j][k] = complex64(Root(j*k, radix))
		}
	}
	kernel := func(adjoint bool) func(dst, src, weights []Vector, blocks, stride int, add bool) {
		return func(dst, src, weights []Vector, blocks, stride int, add bool) {
			for i := range blocks * stride {
				first, w := i/stride*stride*radix+i%stride, weights[i/stride*radix:]
				if blocks == 1 {
					w = weights[i*radix:]
				}
				var in [plainRadix]Vector
				for j := range radix {
					in[j] = src[first+j*stride]
					// The adjoint is the conjugate of the forward product with the conjugate.
					for l, z := range in[j] {
						if adjoint {
							in[j][l] = conj(z)
						} else {
							in[j][l] = times(z, w[j][l])
						}
					}
				}
				for k := range radix {
					sum, out := in[0], &dst[first+k*stride]
					for j := 1; j < radix; j++ {
						sum.addTimes(matrix[k][j], &in[j])
					}
					for l, z := range sum {
						if adjoint {
							z = conj(times(z, w[k][l]))
						}
						if add {
							z += out[l]
						}
						out[l] = z
					}
				}
			}
		}
	}
	return Butterfly{Cost: float64(radix + 1), radix: radix, forward: kernel(false), adjoint: kernel(true)}
}
