package lanes

import (
	"math/cmplx"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/simd"
)

// The other kernels are tested through package fft and the CPU's encoding. A plan may never choose some radices.
func TestEveryButterflyIsAWeightedDFT(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	noise := func(n int) []Vector {
		v := make([]Vector, n)
		for i := range flat(v) {
			flat(v)[i] = complex(rng.Float32()-0.5, rng.Float32()-0.5)
		}
		return v
	}
	const stride = 3
	for _, level := range simd.Levels() {
		for radix, b := range For(level).Butterflies {
			for blocks := 1; blocks <= 2 && b.Cost > 0; blocks++ {
				n := blocks * radix * stride
				src, weights, start := noise(n), noise(n), noise(n)
				forward, adjoint := slices.Clone(start), slices.Clone(start)
				b.Forward(forward, src, weights, blocks, true)
				b.Adjoint(adjoint, src, weights, blocks, true)
				for point := range n {
					block, k, i, l := point/(radix*stride), point/stride%radix, point%stride, rng.IntN(Width)
					w := weights[block*radix:]
					if blocks == 1 {
						w = weights[i*radix:]
					}
					errors := [2]complex128{complex128(forward[point][l] - start[point][l]), complex128(adjoint[point][l] - start[point][l])}
					for j := range radix {
						x := complex128(src[(block*radix+j)*stride+i][l])
						errors[0] -= Root(j*k, radix) * complex128(w[j][l]) * x
						errors[1] -= cmplx.Conj(Root(j*k, radix)*complex128(w[k][l])) * x
					}
					if !(cmplx.Abs(errors[0])+cmplx.Abs(errors[1]) < 2e-6) {
						t.Fatalf("%v, radix %d, %d blocks: point %d errs by %v", level, radix, blocks, point, errors)
					}
				}
			}
		}
	}
}

// When avo runs out of AVX2's 16 registers, it silently takes those of AVX-512.
func TestAVX2KernelsNeedNoAVX512(t *testing.T) {
	source, err := os.ReadFile("kernels_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	wide := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|Z\d+|BCST)\b`)
	for _, function := range strings.Split(string(source), "TEXT ·")[1:] {
		if name, body, _ := strings.Cut(function, "("); strings.HasSuffix(name, "AVX2") && wide.MatchString(body) {
			t.Errorf("%s uses %s", name, wide.FindString(body))
		}
	}
}
