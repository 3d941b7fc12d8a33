//go:build cuda

package cuda

import (
	"gorgonia.org/cu"

	"snapmri/device"
	"snapmri/device/cuda/internal/driver"
)

const convThreads = 128

var (
	packKernel = newKernel("conv", "pack")
	// By Kind, for whole quads and for ragged ones.
	convKernels = [4][2]*kernel{
		{newKernel("conv", "convPoint"), newKernel("conv", "convPointRagged")},
		{newKernel("conv", "convSame1"), newKernel("conv", "convSameRagged")},
		{newKernel("conv", "convDown"), newKernel("conv", "convDownRagged")},
		{newKernel("conv", "convUp"), newKernel("conv", "convUpRagged")},
	}
	convSame2Kernel = newKernel("conv", "convSame2")
	convSame4Kernel = newKernel("conv", "convSame4")
)

// groups returns how many groups of 16 hold the channels.
func groups(channels int) int { return ceilDiv(channels, 16) }

// biasOffset returns how many of a packed filter's floats come before its bias.
func biasOffset(f device.Filter) int { return groups(f.In) * groups(f.Out) * f.Kind.Taps() * 128 }

type packJob struct {
	dst, weights           cu.DevicePtr
	in, out, taps, adjoint int32
}

// packArgs gathers consecutive calls of Pack, which are too small to deserve a launch each.
type packArgs struct {
	jobs         [32]packJob
	count, items int
}

func (d *gpu) Pack(kind device.Kind, weights device.Tensor, adjoint bool) device.Filter {
	f := device.Filter{Kind: kind, In: (weights.W - 1) / kind.Taps(), Out: weights.C}
	require(weights.Shape == kind.Weights(f.In, f.Out), "Pack", weights.Shape)
	if adjoint {
		f.Kind, f.In, f.Out = kind.Adjoint(), f.Out, f.In
	}
	f.Packed = d.Alloc(device.Shape{N: 1, H: 1, W: 1, C: biasOffset(f) + 16*groups(f.Out)})
	p := &d.packs
	p.jobs[p.count] = packJob{address(f.Packed), address(weights), int32(f.In), int32(f.Out), int32(kind.Taps()), asInt32(adjoint)}
	p.count, p.items = p.count+1, max(p.items, biasOffset(f)/4)
	if p.count == len(p.jobs) {
		d.flushPacks()
	}
	return f
}

// flushPacks must come before any other work is queued.
func (d *gpu) flushPacks() {
	if p := &d.packs; p.count > 0 {
		driver.SetArgs(d.launcher, p.jobs)
		d.start(packKernel, grid{x: ceilDiv(p.items, blockThreads), y: p.count, threads: blockThreads})
		p.count, p.items = 0, 0
	}
}

// imageArg is the Image of tile.cuh.
type imageArg struct {
	data       cu.DevicePtr
	n, h, w, c int32
}

func newImageArg(t device.Tensor) imageArg {
	return imageArg{address(t), int32(t.N), int32(t.H), int32(t.W), int32(t.C)}
}

type convArgs struct {
	dst, x                             imageArg
	filter, bias, gate, mask, add      cu.DevicePtr
	relu, inGroups, outGroups          int32
	imagePixels, gateImages, addPixels divisor
	rows, columns, tasks               divisor
}

// smaller returns the smaller of a convolution's input and output, and whether their sizes agree.
func smaller(kind device.Kind, in, out device.Shape) (device.Shape, bool) {
	if kind == device.Up {
		in, out = out, in
	}
	if kind == device.Down || kind == device.Up {
		in.H, in.W = ceilDiv(in.H, 2), ceilDiv(in.W, 2)
	}
	return out, in.N == out.N && in.H == out.H && in.W == out.W
}

func (d *gpu) Conv(dst, x device.Tensor, c device.Conv) {
	f := c.Filter
	small, fits := smaller(f.Kind, x.Shape, dst.Shape)
	require(fits && x.C == f.In && dst.C == f.Out &&
		(c.Gate.Absent() || c.Gate.Shape == device.Shape{N: c.Gate.N, H: 1, W: 1, C: dst.C}) &&
		(c.Mask.Absent() || c.Mask.Shape == dst.Shape) &&
		(c.Add.Absent() || c.Add.Shape == device.Shape{N: c.Add.N, H: dst.H, W: dst.W, C: dst.C}),
		"Conv", dst.Shape, x.Shape, c.Gate.Shape, c.Mask.Shape, c.Add.Shape)
	pixels := dst.H * dst.W
	a := convArgs{
		dst: newImageArg(dst), x: newImageArg(x),
		filter: address(f.Packed), gate: address(c.Gate), mask: address(c.Mask), add: address(c.Add),
		relu: asInt32(c.ReLU), inGroups: int32(groups(f.In)), outGroups: int32(groups(f.Out)),
		imagePixels: newDivisor(pixels), gateImages: newDivisor(c.Gate.N), addPixels: newDivisor(c.Add.N * pixels),
	}
	if !c.NoBias {
		a.bias = a.filter + cu.DevicePtr(4*biasOffset(f))
	}
	whole := inQuads(a.dst.data|a.x.data|a.gate|a.mask|a.add, f.In|f.Out)
	k := convKernels[f.Kind][asInt32(!whole)]

	rows, columns, tasks, blocks := small.H, small.W, groups(f.Out), 0
	if f.Kind == device.Same {
		width := 1 // groups per block
		switch {
		case whole && tasks > 2:
			k, width = convSame4Kernel, 4
		case whole && tasks == 2:
			k, width = convSame2Kernel, 2
		}
		rows, columns, tasks = ceilDiv(rows, 16/width), ceilDiv(columns, 16), ceilDiv(tasks, width)
		blocks = dst.N * rows * columns * tasks
	} else {
		if f.Kind == device.Up {
			tasks *= 4
		}
		blocks = ceilDiv(ceilDiv(dst.N*rows*columns, 32)*tasks, convThreads/32)
	}
	a.rows, a.columns, a.tasks = newDivisor(rows), newDivisor(columns), newDivisor(tasks)
	launch(d, k, grid{x: blocks, threads: convThreads}, a)
}
