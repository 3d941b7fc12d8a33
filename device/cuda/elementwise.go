//go:build cuda

package cuda

import (
	"gorgonia.org/cu"

	"snapmri/device"
)

var (
	mapKernel  = newKernel("elementwise", "map")
	joinKernel = newKernel("elementwise", "join")
	pickKernel = newKernel("elementwise", "pick")
	blurKernel = newKernel("elementwise", "blur")
)

// inQuads reports whether pixels of that many channels from p on can be moved 16 bytes at a time.
// To ask about several tensors at once, OR their addresses and their channels.
func inQuads(p cu.DevicePtr, channels int) bool { return p%16 == 0 && channels%4 == 0 }

func asInt32(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

// broadcasts reports whether an operand of shape s can stand for one of shape to.
func broadcasts(s, to device.Shape) bool {
	return s.N > 0 && (s.H == 1 || s.H == to.H) && (s.W == 1 || s.W == to.W) && (s.C == 1 || s.C == to.C)
}

type operandArg struct {
	data                               cu.DevicePtr
	images                             divisor
	strideN, strideY, strideX, strideC int32
	access                             int32
}

// The values of Access in elementwise.cu.
const (
	accessDense = iota + 1
	accessQuads
	accessRepeated
	accessScattered
)

func newOperandArg(t device.Tensor) operandArg {
	return operandArg{
		data: address(t), images: newDivisor(t.N), strideN: int32(t.H * t.W * t.C),
		strideY: asInt32(t.H > 1) * int32(t.W*t.C), strideX: asInt32(t.W > 1) * int32(t.C), strideC: asInt32(t.C > 1),
	}
}

func mapOperand(t device.Tensor, dst device.Shape) operandArg {
	if t.Absent() {
		return operandArg{}
	}
	require(broadcasts(t.Shape, dst), "Map", dst, t.Shape)
	o := newOperandArg(t)
	switch {
	case t.Shape == dst:
		o.access = accessDense
	case inQuads(o.data, t.C):
		o.access = accessQuads
	case t.C == 1 && (dst.C%4 == 0 || t.W == 1 && dst.W*dst.C%4 == 0):
		o.access = accessRepeated
	default:
		o.access = accessScattered
	}
	return o
}

type mapArgs struct {
	dst     cu.DevicePtr
	a, b    operandArg
	h, w, c divisor
	count   int32
	f       device.Func
}

func (d *gpu) Map(dst device.Tensor, f device.Func, a, b device.Tensor) {
	launch(d, mapKernel, over(ceilDiv(dst.Len(), 4)), mapArgs{address(dst), mapOperand(a, dst.Shape), mapOperand(b, dst.Shape),
		newDivisor(dst.H), newDivisor(dst.W), newDivisor(dst.C), int32(dst.Len()), f})
}

type quadResult struct {
	data                    cu.DevicePtr
	pixels, channels, whole int32
	quads                   divisor
}

func newQuadResult(t device.Tensor) (quadResult, grid) {
	p, pixels, quads := address(t), t.N*t.H*t.W, ceilDiv(t.C, 4)
	return quadResult{p, int32(pixels), int32(t.C), asInt32(inQuads(p, t.C)), newDivisor(quads)}, over(pixels * quads)
}

type joinArgs struct {
	dst   quadResult
	parts [device.MaxParts]operandArg
	h, w  divisor
	count int32
}

func (d *gpu) Join(dst device.Tensor, parts []device.Tensor) {
	result, g := newQuadResult(dst)
	a := joinArgs{dst: result, h: newDivisor(dst.H), w: newDivisor(dst.W), count: int32(len(parts))}
	channels := 0
	for i, part := range parts {
		require(broadcasts(part.Shape, device.Shape{H: dst.H, W: dst.W, C: part.C}), "Join", dst.Shape, part.Shape)
		a.parts[i] = newOperandArg(part)
		a.parts[i].access = int32(channels)
		channels += part.C
	}
	require(channels == dst.C, "Join", dst.Shape)
	launch(d, joinKernel, g, a)
}

type pickArgs struct {
	dst             quadResult
	src             cu.DevicePtr
	channels, whole int32
}

func (d *gpu) Pick(dst, src device.Tensor, from int) {
	require(dst.N == src.N && dst.H == src.H && dst.W == src.W && from >= 0 && from+dst.C <= src.C, "Pick", dst.Shape, src.Shape)
	result, g := newQuadResult(dst)
	first := address(src) + cu.DevicePtr(4*from)
	launch(d, pickKernel, g, pickArgs{result, first, int32(src.C), asInt32(inQuads(first, src.C))})
}

type blurArgs struct {
	dst, src                cu.DevicePtr
	h, w, c                 divisor
	count, radiusY, radiusX int32
}

func (d *gpu) Blur(dst, src device.Tensor, radius int) {
	require(dst.Shape == src.Shape && radius >= 0, "Blur", dst.Shape, src.Shape)
	pass := func(dst, src device.Tensor, radiusY, radiusX int) {
		launch(d, blurKernel, over(dst.Len()), blurArgs{address(dst), address(src),
			newDivisor(dst.H), newDivisor(dst.W), newDivisor(dst.C), int32(dst.Len()), int32(radiusY), int32(radiusX)})
	}
	if radius <= 2 {
		pass(dst, src, radius, radius)
		return
	}
	rows := d.Alloc(dst.Shape)
	pass(rows, src, 0, radius)
	pass(dst, rows, radius, 0)
	d.Free(rows)
}
