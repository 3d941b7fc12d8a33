// Package kernels holds the CUDA sources and the PTX that scripts/cuda-generate.sh makes of them.
package kernels

import "embed"

// PTX holds name.ptx for each name.cu.
//
//go:embed *.ptx
var PTX embed.FS

// Sources holds the kernels and their headers, for the stand-in that runs them on the host.
//
//go:embed *.cu *.cuh
var Sources embed.FS
