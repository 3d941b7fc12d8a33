// Package lanes holds the kernels of the fast transforms and the CPU's solver. Each one works on eight
// signals at once, one per lane of a Vector, so that no kernel moves values between lanes.
//
// The kernels are generated assembly for AVX2 and AVX-512, with twins in plain Go. The assembly trusts
// the indices in a Dense or a Stencil, and gen/lines.go repeats their layouts.
package lanes

//go:generate go run ./gen -out kernels_amd64.s -stubs stubs_amd64.go -pkg lanes

import "snapmri/internal/simd"

// Width is the number of lanes.
const Width = 8

// Vector is one point of each signal. It fills a cache line.
type Vector [Width]complex64

// Splat returns z in every lane.
func Splat(z complex128) (v Vector) {
	for i := range v {
		v[i] = complex64(z)
	}
	return v
}

// Kernels is the implementation for one instruction set.
type Kernels struct {
	// GroupLines is the most lines that a Group may have.
	GroupLines int
	// Butterflies is indexed by radix. It has none where Cost is zero.
	Butterflies [33]Butterfly

	dense, denseAdjoint     func(dst, src []Vector, d *Dense)
	stencil, stencilAdjoint func(dst, src []Vector, s []Stencil)
	mix                     func(dst, a, b, c []Vector, scale Vector) Vector
	tiles                   func(dst, src []complex64, dstRow, srcRow, dstStep, srcStep, count int)
}

// For returns the kernels of a level that the processor has.
func For(level simd.Level) *Kernels { return levels[min(int(level), len(levels)-1)] }

var levels = append([]*Kernels{plain()}, generated()...)

func plain() *Kernels {
	k := &Kernels{
		GroupLines: 8,
		dense:      dense, denseAdjoint: denseAdjoint,
		stencil: stencil, stencilAdjoint: stencilAdjoint,
		mix: mix, tiles: tiles,
	}
	for radix := 1; radix <= plainRadix; radix++ {
		k.Butterflies[radix] = plainButterfly(radix)
	}
	return k
}

// Mix sets dst = a + scale b, with a real scale per lane, and returns the real part of <dst, c> per lane.
// Any of the operands may be dst.
func (k *Kernels) Mix(dst, a []Vector, scale [Width]float32, b, c []Vector) (dot [Width]float32) {
	var both Vector
	for i, s := range scale {
		both[i] = complex(s, s)
	}
	for i, z := range k.mix(dst, a[:len(dst)], b[:len(dst)], c[:len(dst)], both) {
		dot[i] = real(z) + imag(z)
	}
	return dot
}

// mix treats real and imaginary parts as separate numbers.
func mix(dst, a, b, c []Vector, scale Vector) (dot Vector) {
	for i := range dst {
		for l, s := range scale {
			z := a[i][l] + scaled(real(s), b[i][l])
			dst[i][l] = z
			dot[l] += complex(real(z)*real(c[i][l]), imag(z)*imag(c[i][l]))
		}
	}
	return dot
}

// times is a*b without the detour through float64 that the operator takes.
func times(a, b complex64) complex64 {
	return complex(real(a)*real(b)-imag(a)*imag(b), real(a)*imag(b)+imag(a)*real(b))
}

func scaled(s float32, z complex64) complex64 { return complex(s*real(z), s*imag(z)) }

func conj(z complex64) complex64 { return complex(real(z), -imag(z)) }

// addTimes adds z v to sum.
func (sum *Vector) addTimes(z complex64, v *Vector) {
	for l := range sum {
		sum[l] += times(z, v[l])
	}
}
