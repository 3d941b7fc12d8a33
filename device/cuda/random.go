//go:build cuda

package cuda

import (
	"gorgonia.org/cu"

	"snapmri/device"
)

var randomKernel = newKernel("random", "randomNormals")

type randomArgs struct {
	dst                cu.DevicePtr
	key                uint64
	first, size, count uint32
	pairs              divisor
}

func (d *gpu) Random(dst device.Tensor, key uint64, first uint32) {
	size := dst.H * dst.W * dst.C
	pairs := ceilDiv(size, 2)
	launch(d, randomKernel, over(dst.N*pairs),
		randomArgs{address(dst), key, first, uint32(size), uint32(dst.N * pairs), newDivisor(pairs)})
}
