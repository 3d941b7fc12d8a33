//go:build cuda

package cuda

import (
	"math/bits"

	"gorgonia.org/cu"

	"snapmri/device"
)

var (
	sumKernel    = newKernel("reduce", "sum")
	matMulKernel = newKernel("reduce", "matMul")
)

// axisSet is up to three axes of a tensor, the innermost first.
type axisSet struct {
	sizes, strides [3]int
	len, count     int
}

// add appends an axis, or lengthens the last one if the two are adjacent.
func (a *axisSet) add(size, stride int) {
	a.count *= size
	switch last := a.len - 1; {
	case size == 1:
	case last >= 0 && a.sizes[last]*a.strides[last] == stride:
		a.sizes[last] *= size
	default:
		a.sizes[a.len], a.strides[a.len] = size, stride
		a.len++
	}
}

type axesArg struct {
	sizes   [2]divisor
	strides [3]int32
	count   int32
}

func (a *axisSet) arg() axesArg {
	return axesArg{[2]divisor{newDivisor(a.sizes[0]), newDivisor(a.sizes[1])},
		[3]int32{int32(a.strides[0]), int32(a.strides[1]), int32(a.strides[2])}, int32(a.count)}
}

type sumArgs struct {
	dst, src            cu.DevicePtr
	kept, summed        axesArg
	teamBits, teamShift int32
}

func ceilLog2(n int) int { return bits.Len(uint(n - 1)) }

func (d *gpu) Sum(dst, src device.Tensor) {
	require(broadcasts(dst.Shape, src.Shape) && src.N%dst.N == 0, "Sum", dst.Shape, src.Shape)
	kept, summed, stride := axisSet{count: 1}, axisSet{count: 1}, 1
	for _, axis := range [][2]int{{dst.C, src.C}, {dst.W, src.W}, {dst.H, src.H}, {dst.N, src.N}} {
		kept.add(axis[0], stride)
		summed.add(axis[1]/axis[0], stride*axis[0])
		stride *= axis[1]
	}

	// A thread takes eight terms at a time. Neighbouring threads read neighbouring values.
	teamBits, teamShift := min(ceilLog2(ceilDiv(summed.count, 8)), 8), 0
	if kept.strides[0] == 1 {
		teamBits = min(teamBits, 8-min(ceilLog2(kept.sizes[0]), 5))
		teamShift = 8 - teamBits
	}
	g := grid{x: ceilDiv(kept.count, blockThreads>>teamBits), y: 1, threads: blockThreads}
	if rounds := ceilDiv(summed.count, 8<<teamBits); rounds > 4 {
		g.y = min(rounds, max(8*d.multiprocessors/g.x, 1))
	}
	a := sumArgs{address(dst), address(src), kept.arg(), summed.arg(), int32(teamBits), int32(teamShift)}
	if g.y == 1 {
		launch(d, sumKernel, g, a)
		return
	}
	shares := d.Alloc(device.Shape{N: g.y * dst.N, H: dst.H, W: dst.W, C: dst.C})
	a.dst = address(shares)
	launch(d, sumKernel, g, a)
	d.Sum(dst, shares)
	d.Free(shares)
}

type matMulArgs struct {
	dst, a, b                        cu.DevicePtr
	rows, columns, depth, transposeA int32
	imagesA, imagesB                 divisor
}

func (d *gpu) MatMul(dst, a, b device.Tensor, transposeA bool) {
	rows, depth := a.W, a.C
	if transposeA {
		rows, depth = depth, rows
	}
	require(dst.H == 1 && a.H == 1 && b.H == 1 && dst.W == rows && b.W == depth && b.C == dst.C, "MatMul", dst.Shape, a.Shape, b.Shape)
	launch(d, matMulKernel, grid{x: dst.N, y: ceilDiv(rows, 32), z: ceilDiv(dst.C, 32), threads: blockThreads},
		matMulArgs{address(dst), address(a), address(b), int32(rows), int32(dst.C), int32(depth), asInt32(transposeA),
			newDivisor(a.N), newDivisor(b.N)})
}
