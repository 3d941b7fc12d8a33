package cpu

import (
	"slices"
	"unsafe"

	"snapmri/device"
	"snapmri/internal/pages"
)

// buffer is the device.Memory of this package.
type buffer struct {
	values []float32
	inUse  bool // between Alloc and Free; never set in a view
}

func (b *buffer) Slice(from, to int) device.Memory { return &buffer{values: b.values[from:to:to]} }

// values returns the elements of t, or nil if it is absent.
func values(t device.Tensor) []float32 {
	if t.Absent() {
		return nil
	}
	return t.Data.(*buffer).values[:t.Len()]
}

// pool keeps freed buffers, oldest first. Sizes count values.
type pool struct {
	free             []*buffer
	idle, used, peak int
}

// Alloc implements device.Device. It prefers the buffer freed last, which is the likeliest to be in cache.
func (d *Device) Alloc(s device.Shape) device.Tensor {
	p, n := &d.pool, s.Len()
	b := p.take(n)
	if b == nil {
		b = &buffer{values: aligned(n)}
	}
	b.inUse = true
	p.used += len(b.values)
	p.peak = max(p.peak, p.used)
	return device.Tensor{Shape: s, Data: b}
}

// take removes a free buffer that holds n values with little to spare, if there is one.
func (p *pool) take(n int) *buffer {
	for i, b := range slices.Backward(p.free) {
		if size := len(b.values); n <= size && size <= n+n/4 {
			p.free = slices.Delete(p.free, i, i+1)
			p.idle -= size
			return b
		}
	}
	return nil
}

// Free implements device.Device. The pool keeps at most twice the most memory ever in use at once,
// so sizes that are no longer asked for go to the garbage collector.
func (d *Device) Free(t device.Tensor) {
	if t.Absent() {
		return
	}
	p, b := &d.pool, t.Data.(*buffer)
	if !b.inUse {
		panic("cpu: Free of a view or of a tensor already freed")
	}
	b.inUse = false
	p.used -= len(b.values)
	p.idle += len(b.values)
	p.free = append(p.free, b)
	for p.idle > 2*p.peak && len(p.free) > 0 {
		p.idle -= len(p.free[0].values)
		p.free = slices.Delete(p.free, 0, 1)
	}
}

const cacheLine = 64 // bytes

// aligned returns n zeros that start on a cache line.
func aligned(n int) []float32 {
	const line = cacheLine / 4
	v := pages.Make[float32](n + line)
	skip := int(-uintptr(unsafe.Pointer(&v[0])) / 4 % line)
	return v[skip : skip+n : skip+n]
}

// scratch is working memory that grows on demand.
type scratch []float32

// get returns n values. They are zero if nothing has written to s, and undefined otherwise.
func (s *scratch) get(n int) []float32 {
	if len(*s) < n {
		*s = aligned(n)
	}
	return (*s)[:n]
}

// Upload implements device.Device.
func (d *Device) Upload(dst device.Tensor, src []float32) {
	require(len(src) == dst.Len(), "Upload", dst.Shape)
	copy(values(dst), src)
}

// Download implements device.Device.
func (d *Device) Download(dst []float32, src device.Tensor) {
	require(len(dst) == src.Len(), "Download", src.Shape)
	copy(dst, values(src))
}
