package cpu

import (
	"unsafe"

	"snapmri/device"
	"snapmri/internal/fft"
	"snapmri/internal/lanes"
)

// encoding works on bands of lanes.Width rows, one row per lane. The bands are fixed,
// so a result does not depend on the threads or on the other images.
type encoding struct {
	d              *Device
	kernels        *lanes.Kernels
	image, samples device.Shape // of one image
	scans          []scan
	workers        []workspace
	memory         device.Tensor // holds the maps and the workspaces
}

// scan is an acquisition laid out for its plan.
type scan struct {
	*fft.Plan
	coils, measured int // measured counts lines
	bands           []band
}

type band struct {
	row, rows int
	sets      int            // 1 unless a row wraps
	maps      []lanes.Vector // packed by the plan: by coil, then set
}

// workspace is one thread's scratch space. An image in it holds each set in turn, padded with zeros for the plan.
type workspace struct {
	x, r, p, q          []lanes.Vector // images
	work, lines, staged []lanes.Vector
}

// Encode implements device.Device.
func (d *Device) Encode(scans []device.Acquisition) device.Encoding {
	e := &encoding{
		d: d, kernels: lanes.For(d.level), samples: device.SampleShape(1, scans),
		image: device.Shape{N: 1, H: scans[0].Rows, W: scans[0].Cols, C: device.Channels},
	}
	size := 0
	for _, a := range scans {
		require(a.Rows == e.image.H && a.Cols == e.image.W && len(a.Wrapped) == a.Rows &&
			len(a.Maps) == a.Rows*device.Sets*a.Coils*a.Cols, "Encode", e.image)
		s := e.newScan(a)
		e.scans, size = append(e.scans, s), max(size, s.Size)
	}
	e.allocate(size)
	bands := len(e.scans[0].bands)
	d.parallel(len(scans)*bands, func(worker, i int) {
		s := &e.scans[i/bands]
		e.pack(s, s.bands[i%bands], scans[i/bands], e.workers[worker].staged[:e.image.W])
	})
	return e
}

func (e *encoding) newScan(a device.Acquisition) scan {
	frequencies := make([]int, len(a.Lines))
	for i, line := range a.Lines {
		require(0 <= line && line < a.Cols, "Encode", e.image)
		frequencies[i] = line - a.Cols/2
	}
	s := scan{Plan: fft.NewPlan(e.kernels, a.Cols, frequencies), coils: a.Coils, measured: len(a.Lines)}
	for row := 0; row < a.Rows; row += lanes.Width {
		b := band{row: row, rows: min(lanes.Width, a.Rows-row), sets: 1}
		for _, wrapped := range a.Wrapped[row:][:b.rows] {
			if wrapped {
				b.sets = device.Sets
			}
		}
		s.bands = append(s.bands, b)
	}
	return s
}

// allocate shares one tensor out among the maps and the workspaces. No plan is larger than size.
func (e *encoding) allocate(size int) {
	lengths, total := map[*[]lanes.Vector]int{}, 0
	var parts []*[]lanes.Vector
	need := func(n int, these ...*[]lanes.Vector) {
		for _, part := range these {
			parts, lengths[part], total = append(parts, part), n, total+n
		}
	}
	for _, s := range e.scans {
		for i := range s.bands {
			need(s.coils*s.bands[i].sets*s.Size, &s.bands[i].maps)
		}
	}
	e.workers = make([]workspace, e.d.threads)
	for i := range e.workers {
		w := &e.workers[i]
		need(device.Sets*size, &w.x, &w.r, &w.p, &w.q, &w.staged)
		need(size, &w.work)
		need(e.samples.C/2, &w.lines)
	}
	e.memory = e.d.Alloc(device.Shape{N: 1, H: 1, W: total, C: 2 * lanes.Width})
	free := unsafe.Slice((*lanes.Vector)(unsafe.Pointer(&values(e.memory)[0])), total)
	for _, part := range parts {
		*part, free = free[:lengths[part]:lengths[part]], free[lengths[part]:]
	}
}

// pack fills in the maps of a band.
func (e *encoding) pack(s *scan, b band, a device.Acquisition, staged []lanes.Vector) {
	stride := device.Sets * a.Coils * a.Cols
	for set := range b.sets {
		for coil := range a.Coils {
			e.kernels.Load(staged, a.Maps[b.row*stride+(set*a.Coils+coil)*a.Cols:], stride, b.rows)
			for lane, wrapped := range a.Wrapped[b.row:][:b.rows] {
				if set > 0 && !wrapped {
					for i := range staged {
						staged[i][lane] = 0
					}
				}
			}
			s.Pack(b.maps[(coil*b.sets+set)*s.Size:][:s.Size], staged)
		}
	}
}

// Free implements device.Encoding.
func (e *encoding) Free() {
	e.d.Free(e.memory)
	*e = encoding{d: e.d}
}

// Forward implements device.Encoding.
func (e *encoding) Forward(dst, x device.Tensor) {
	require(like(dst, x.N, e.samples) && like(x, x.N, e.image), "Forward", dst.Shape, x.Shape)
	e.each(x.N, func(j job) {
		out, stride := j.rowsOf(dst)
		clear(out)
		j.load(j.x, x)
		for coil := range j.coils {
			j.forward(j.x, coil)
			e.kernels.Store(out[coil*dst.C/2:], j.lines[:j.measured], stride, j.rows)
		}
	})
}

// Adjoint implements device.Encoding.
func (e *encoding) Adjoint(dst, y device.Tensor) {
	require(like(dst, y.N, e.image) && like(y, y.N, e.samples), "Adjoint", dst.Shape, y.Shape)
	e.each(y.N, func(j job) {
		in, stride := j.rowsOf(y)
		clear(j.x)
		for coil := range j.coils {
			e.kernels.Load(j.lines[:j.measured], in[coil*y.C/2:], stride, j.rows)
			j.addAdjoint(j.x, coil)
		}
		j.store(dst, j.x)
	})
}

// Normal implements device.Encoding.
func (e *encoding) Normal(dst, x device.Tensor) {
	require(like(dst, x.N, e.image) && like(x, x.N, e.image), "Normal", dst.Shape, x.Shape)
	e.each(x.N, func(j job) {
		j.load(j.x, x)
		j.normal(j.q[:device.Sets*j.Size], j.x)
		j.store(dst, j.q)
	})
}

// like reports whether t is n images of the given shape.
func like(t device.Tensor, n int, one device.Shape) bool {
	one.N = n
	return t.Shape == one
}
