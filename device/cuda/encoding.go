//go:build cuda

package cuda

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"snapmri/device"
)

var (
	forwardKernel = newKernel("samples", "encodeForward")
	adjointKernel = newKernel("samples", "encodeAdjoint")
)

// encodedRow and encodingArgs are the Row and Encoding of encoding.cuh.
type (
	encodedRow   struct{ scan, y, sets, coils, lines, firstMap int32 }
	encodingArgs struct {
		rows, maps                                  cu.DevicePtr
		scans, height, width, pitch, images, copies int32
	}
)

type sampleArgs struct {
	encodingArgs
	dst, src, roots, lines cu.DevicePtr
	coils, lineCount       int32
	widthDivisor           divisor
}

// encoding is a batch of acquisitions in the GPU's memory.
type encoding struct {
	d       *gpu
	args    encodingArgs
	samples device.Shape // of one image
	owned   []device.Tensor

	roots, lines      cu.DevicePtr // for sampleArgs
	twiddles, spectra cu.DevicePtr // for solveArgs
	passes            int          // 0 if rows are too long for solveRows
}

func (d *gpu) Encode(scans []device.Acquisition) device.Encoding {
	height, width := scans[0].Rows, scans[0].Cols
	pitch, passes := planSolve(width)
	e := &encoding{d: d, samples: device.SampleShape(1, scans), passes: passes}
	e.args = encodingArgs{scans: int32(len(scans)), height: int32(height), width: int32(width), pitch: int32(pitch)}

	rows, mapCount := make([]encodedRow, 0, len(scans)*height), 0
	lines := make([]int32, len(scans)*e.samples.C/2)
	for i, a := range scans {
		require(a.Rows == height && a.Cols == width && len(a.Wrapped) == height && len(a.Lines) <= width &&
			len(a.Maps) == height*device.Sets*a.Coils*width, "Encode", device.Shape{N: a.Coils, H: a.Rows, W: a.Cols})
		for y, wrapped := range a.Wrapped {
			sets := 1
			if wrapped {
				sets = device.Sets
			}
			rows = append(rows, encodedRow{int32(i), int32(y), int32(sets), int32(a.Coils), int32(len(a.Lines)), int32(mapCount)})
			mapCount += sets * a.Coils
		}
		for j, line := range a.Lines {
			lines[i*e.samples.C/2+j] = int32(frequency(line, width))
		}
	}
	e.uploadMaps(scans, rows, mapCount)
	// The costliest rows start first, so that the last blocks to finish are short ones.
	slices.SortFunc(rows, func(a, b encodedRow) int { return cmp.Or(cmp.Compare(b.coils, a.coils), cmp.Compare(b.sets, a.sets)) })
	roots := make([]complex64, width)
	for m := range roots {
		roots[m] = root(m, width, 1/math.Sqrt(float64(width)))
	}
	e.args.rows, e.lines, e.roots = e.table(words(rows)), e.table(words(lines)), e.table(words(roots))
	if passes > 0 {
		e.twiddles, e.spectra = e.table(words(twiddles(pitch, passes))), e.table(spectra(scans, pitch, passes))
	}
	return e
}

// uploadMaps copies the maps that rows use, each padded to the pitch, through a buffer that stays in cache.
func (e *encoding) uploadMaps(scans []device.Acquisition, rows []encodedRow, count int) {
	width, pitch := int(e.args.width), int(e.args.pitch)
	dst := e.alloc(2 * count * pitch)
	e.args.maps = address(dst)
	buffer, filled, sent := make([]complex64, min(count, 256)*pitch), 0, 0
	for _, r := range rows {
		maps := scans[r.scan].Maps[int(r.y*device.Sets*r.coils)*width:]
		for m := range int(r.sets * r.coils) {
			copy(buffer[filled:], maps[m*width:][:width])
			if filled += pitch; filled == len(buffer) || sent+filled == count*pitch {
				e.d.Upload(dst.View(2*sent, device.Shape{N: 1, H: 1, W: filled, C: 2}), words(buffer[:filled]))
				sent, filled = sent+filled, 0
			}
		}
	}
}

// alloc returns memory that lasts until Free.
func (e *encoding) alloc(floats int) device.Tensor {
	t := e.d.Alloc(device.Shape{N: 1, H: 1, W: 1, C: floats})
	e.owned = append(e.owned, t)
	return t
}

func (e *encoding) table(values []float32) cu.DevicePtr {
	t := e.alloc(len(values))
	e.d.Upload(t, values)
	return address(t)
}

func (e *encoding) Free() {
	for _, t := range e.owned {
		e.d.Free(t)
	}
	e.owned = nil
}

// words returns the memory of values in the form that Upload takes.
func words[T complex64 | int32 | encodedRow](values []T) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0]))/4)
}

// frequency returns the index of a line of centred k-space in an uncentred transform.
func frequency(line, width int) int { return (line + width - width/2) % width }

// root returns scale exp(-2πi m/n).
func root(m, n int, scale float64) complex64 {
	return complex64(cmplx.Rect(scale, -2*math.Pi*float64(m)/float64(n)))
}

func (e *encoding) imageShape(n int) device.Shape {
	return device.Shape{N: n, H: int(e.args.height), W: int(e.args.width), C: device.Channels}
}

func (e *encoding) sampleShape(n int) device.Shape {
	s := e.samples
	s.N = n
	return s
}

// cover returns the arguments and the number of blocks that give one to each row of n images.
func (e *encoding) cover(n int) (encodingArgs, int) {
	a := e.args
	a.images, a.copies = int32(n), int32(ceilDiv(n, int(a.scans)))
	return a, int(a.scans * a.height * a.copies)
}

func (e *encoding) Forward(dst, x device.Tensor) {
	require(x.Shape == e.imageShape(dst.N) && dst.Shape == e.sampleShape(dst.N), "Forward", dst.Shape, x.Shape)
	const tile = 4 // coils in a block
	e.sum(forwardKernel, dst, x, ceilDiv(dst.W, tile), dst.C/2)
}

func (e *encoding) Adjoint(dst, y device.Tensor) {
	require(dst.Shape == e.imageShape(dst.N) && y.Shape == e.sampleShape(dst.N), "Adjoint", dst.Shape, y.Shape)
	e.sum(adjointKernel, dst, y, 1, dst.W)
}

// sum launches a kernel of samples.cu, with the given blocks to a row, whose threads share items evenly.
func (e *encoding) sum(k *kernel, dst, src device.Tensor, blocksPerRow, items int) {
	a, blocks := e.cover(dst.N)
	width, warps := int(a.width), ceilDiv(max(items, 1), 32)
	threads := 32 * ceilDiv(warps, ceilDiv(warps, blockThreads/32))
	launch(e.d, k, grid{x: blocks, y: blocksPerRow, threads: threads, shared: 32*width + 8*(width+width/16)},
		sampleArgs{a, address(dst), address(src), e.roots, e.lines, int32(e.samples.W), int32(e.samples.C / 2), newDivisor(width)})
}
