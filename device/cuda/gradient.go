//go:build cuda

package cuda

import (
	"gorgonia.org/cu"

	"snapmri/device"
)

var (
	// By Kind: for ragged quads, and for blocks of 1 x 1 and 2 x 2 groups.
	gradientKernels = func() (k [4][3]*kernel) {
		for i, kind := range []string{"Point", "Same", "Down", "Up"} {
			for j, variant := range []string{"Ragged", "1", "2"} {
				k[i][j] = newKernel("gradient", "gradient"+kind+variant)
			}
		}
		return k
	}()
	gradientSumKernel = newKernel("gradient", "gradientSum")
)

type gradientArgs struct {
	x, dy         imageArg
	shares        cu.DevicePtr
	relu, patches int32
	rows, columns divisor
}

type gradientSumArgs struct {
	dst, shares          cu.DevicePtr
	count, in, out, taps int32
	outGroups, slots     divisor
}

func (d *gpu) ConvGradient(dst, x, dy device.Tensor, kind device.Kind, relu bool) {
	small, fits := smaller(kind, x.Shape, dy.Shape)
	require(fits && dst.Shape == kind.Weights(x.C, dy.C), "ConvGradient", dst.Shape, x.Shape, dy.Shape)
	k, width := gradientKernels[kind][0], 1
	if inQuads(address(x)|address(dy), x.C|dy.C) {
		width = min(groups(x.C), groups(dy.C), 2)
		k = gradientKernels[kind][width]
	}
	patchRows := 16 / width
	if kind == device.Down || kind == device.Up {
		patchRows /= 2
	}
	rows, columns := ceilDiv(small.H, patchRows), ceilDiv(small.W, 16)
	patches := small.N * rows * columns

	// Two blocks fit on a multiprocessor. Of the ways to finish in the fewest rounds, take the one with
	// the fewest shares to write and read back.
	g := grid{x: ceilDiv(groups(dy.C), width), y: ceilDiv(groups(x.C), width), threads: convThreads}
	g.z = ceilDiv(patches, ceilDiv(patches, max(2*d.multiprocessors/(g.x*g.y), 1)))
	slots := kind.Taps() + 1
	size := g.x * width * g.y * width * slots * 256
	shares := d.Alloc(device.Shape{N: g.z, H: 1, W: 1, C: size})
	launch(d, k, g, gradientArgs{newImageArg(x), newImageArg(dy), address(shares),
		asInt32(relu), int32(patches), newDivisor(rows), newDivisor(columns)})
	launch(d, gradientSumKernel, grid{x: size / 32, threads: 128}, gradientSumArgs{address(dst), address(shares),
		int32(g.z), int32(x.C), int32(dy.C), int32(kind.Taps()), newDivisor(g.x * width), newDivisor(slots)})
	d.Free(shares)
}
