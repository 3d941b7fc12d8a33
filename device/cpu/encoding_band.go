package cpu

import (
	"unsafe"

	"snapmri/device"
	"snapmri/internal/lanes"
)

// job is one band of image n, with the space to work on it.
type job struct {
	*scan
	*band
	*workspace
	kernels *lanes.Kernels
	n       int
}

// each runs work on every band of count images. Jobs that follow each other share maps, which so stay in cache.
func (e *encoding) each(count int, work func(job)) {
	e.d.parallel(count*len(e.scans[0].bands), func(worker, i int) {
		n := i % count
		s := &e.scans[n%len(e.scans)]
		work(job{s, &s.bands[i/count], &e.workers[worker], e.kernels, n})
	})
}

// rowsOf returns the job's part of t, which broadcasts along N, and the length of a row.
func (j job) rowsOf(t device.Tensor) (rows []complex64, stride int) {
	stride = t.W * t.C / 2
	all := unsafe.Slice((*complex64)(unsafe.Pointer(unsafe.SliceData(values(t)))), t.Len()/2)
	return all[(j.n%t.N*t.H+j.row)*stride:][:j.rows*stride], stride
}

// load copies the job's rows of t to an image of the workspace. An absent t gives zeros.
func (j job) load(image []lanes.Vector, t device.Tensor) {
	if t.Absent() || t.W < j.Size {
		clear(image)
	}
	if t.Absent() {
		return
	}
	rows, stride := j.rowsOf(t)
	j.kernels.Load(j.staged[:stride], rows, stride, j.rows)
	first, second := image[j.Offset:][:t.W], image[j.Size+j.Offset:][:t.W]
	for i := range first {
		first[i], second[i] = j.staged[2*i], j.staged[2*i+1]
	}
}

// store is the reverse of load.
func (j job) store(t device.Tensor, image []lanes.Vector) {
	first, second := image[j.Offset:][:t.W], image[j.Size+j.Offset:][:t.W]
	for i := range first {
		j.staged[2*i], j.staged[2*i+1] = first[i], second[i]
	}
	rows, stride := j.rowsOf(t)
	j.kernels.Store(rows, j.staged[:stride], stride, j.rows)
}

// forward sets the workspace's lines to one coil's part of A x.
func (j job) forward(x []lanes.Vector, coil int) {
	size := j.sets * j.Size
	j.Forward(j.lines, x[:size], j.maps[coil*size:], j.work)
}

// addAdjoint adds the adjoint of forward to x.
func (j job) addAdjoint(x []lanes.Vector, coil int) {
	size := j.sets * j.Size
	j.Adjoint(x[:size], j.lines, j.maps[coil*size:], j.work)
}

// normal sets dst = AᴴA x.
func (j job) normal(dst, x []lanes.Vector) {
	clear(dst)
	for coil := range j.coils {
		j.forward(x, coil)
		j.addAdjoint(dst, coil)
	}
}
