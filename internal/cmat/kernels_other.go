//go:build !amd64

package cmat

// These stand in for the generated kernels, which only amd64 calls.
var (
	mulTile1, mulTile3                   func(m, a, b *complex64, strideM, strideA, strideB, depth int)
	dotColumns, scaleColumns, addColumns func(v, a, b *complex64, strideA, strideB, rows, cols int)
)
