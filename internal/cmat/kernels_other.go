//go:build !amd64

package cmat

// These stand in for the generated kernels, which only amd64 calls.
var (
	mul1x8, mul3x8, mul1x16, mul3x16     func(m, a, b *complex64, strideM, strideA, strideB, depth int)
	dotColumns, scaleColumns, addColumns func(v, a, b *complex64, strideA, strideB, rows, cols int)
	combine                              func(a, b *complex64, fa, fb float32, count int)
)
