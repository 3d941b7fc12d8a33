// Package simd tells which of the generated kernels this processor can run.
package simd

import "golang.org/x/sys/cpu"

// Level is an instruction set. Each one includes those before it.
type Level int

// The instruction sets that kernels exist for.
const (
	Go     Level = iota // plain Go, on any processor
	AVX2                // with FMA
	AVX512              // F, DQ, BW and VL
	BF16                // AVX-512 with bfloat16 dot products
)

func (l Level) String() string { return [...]string{"Go", "AVX2", "AVX-512", "AVX-512 BF16"}[l] }

// Best returns the highest level that the processor has. GODEBUG=cpu.avx512f=off and the like lower it.
func Best() Level {
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasFMA:
		return Go
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512BW || !x.HasAVX512VL:
		return AVX2
	case !x.HasAVX512BF16:
		return AVX512
	}
	return BF16
}

// Levels returns every level that the processor has, lowest first.
func Levels() []Level { return []Level{Go, AVX2, AVX512, BF16}[:Best()+1] }
