package cpu

import "snapmri/internal/simd"

//go:generate go run ./internal/netgen -out kernels_amd64.s

func init() {
	kernelsAt[simd.AVX2] = &kernels{
		lanes: 8, depth: 1, tile: 12, pixels: pixelsAVX2, sliding: slidingAVX2, channels: channelsAVX2,
		copy: copyAVX2, repeat: repeatAVX2, narrow: copyAVX2, pair: copyAVX2, apply: applyAVX2, normals: normalsAVX2,
	}
	wide := kernels{
		lanes: 16, depth: 1, tile: 24, pixels: pixelsAVX512, sliding: slidingAVX512, channels: channelsAVX512,
		copy: copyAVX512, repeat: repeatAVX512, narrow: copyAVX512, pair: copyAVX512, apply: applyAVX512, normals: normalsAVX512,
	}
	half := wide
	half.pixels, half.sliding, half.channels = pixelsBF16, slidingBF16, channelsBF16
	half.depth, half.narrow, half.pair = 2, narrowBF16, pairBF16
	kernelsAt[simd.AVX512], kernelsAt[simd.BF16] = &wide, &half
}

func pixelsAVX2(args *product)
func slidingAVX2(args *product)
func channelsAVX2(args *product)
func copyAVX2(args *block)
func repeatAVX2(args *block)
func applyAVX2(args *span)
func normalsAVX2(args *noise)

func pixelsAVX512(args *product)
func slidingAVX512(args *product)
func channelsAVX512(args *product)
func copyAVX512(args *block)
func repeatAVX512(args *block)
func applyAVX512(args *span)
func normalsAVX512(args *noise)

func pixelsBF16(args *product)
func slidingBF16(args *product)
func channelsBF16(args *product)
func narrowBF16(args *block)
func pairBF16(args *block)
