//go:build cuda

package cuda

import (
	"errors"
	"math"
	"math/bits"

	"gorgonia.org/cu"

	"snapmri/device"
)

// memory is a run of float32 values on the GPU.
type memory struct {
	start cu.DevicePtr
	len   int
}

func (m memory) Slice(from, to int) device.Memory {
	if from < 0 || to < from || to > m.len {
		panic("cuda: view out of range")
	}
	return memory{m.start + cu.DevicePtr(4*from), to - from}
}

// address returns where t starts, or 0 if it is absent. Only views can be off a 16-byte boundary.
func address(t device.Tensor) cu.DevicePtr {
	if t.Absent() {
		return 0
	}
	m := t.Data.(memory)
	require(t.Len() <= m.len, "tensor larger than its memory", t.Shape)
	return m.start
}

// pool keeps freed blocks for the stream's later work, which needs no waiting. A block of class k has
// 2^k bytes: with so few sizes, blocks are reused even as shapes change.
type pool struct {
	idle             [64][]cu.DevicePtr
	classOf          map[cu.DevicePtr]int // of every block, idle or not
	held, used, peak int                  // bytes
}

const smallestClass = 9

func (d *gpu) Alloc(s device.Shape) device.Tensor {
	if s.Len() > math.MaxInt32 { // kernels index with 32 bits
		d.fail("allocating memory", errors.New("a tensor has 2^31 values or more"))
	}
	p, class := &d.pool, max(bits.Len(uint(max(4*s.Len(), 1)-1)), smallestClass)
	if len(p.idle[class]) == 0 {
		d.call("allocating memory", func() error { return d.grow(class) })
	}
	m := memory{len: s.Len()}
	if d.err == nil {
		last := len(p.idle[class]) - 1
		m.start, p.idle[class] = p.idle[class][last], p.idle[class][:last]
		p.used += 1 << class
		p.peak = max(p.peak, p.used)
	}
	return device.Tensor{Shape: s, Data: m}
}

func (d *gpu) Free(t device.Tensor) {
	if t.Absent() || d.err != nil {
		return
	}
	d.flushPacks()
	start := t.Data.(memory).start
	class, ok := d.pool.classOf[start]
	if !ok {
		panic("cuda: Free of a tensor that Alloc did not return")
	}
	d.pool.idle[class] = append(d.pool.idle[class], start)
	d.pool.used -= 1 << class
}

// grow adds an idle block. Idle blocks of other sizes go back to the driver if it has no memory left,
// or if the pool holds four times what was ever in use.
func (d *gpu) grow(class int) error {
	p := &d.pool
	block, err := cu.MemAlloc(1 << class)
	if errors.Is(err, cu.OutOfMemory) || err == nil && p.held > 4*p.peak+64<<20 {
		if err := d.trim(); err != nil {
			return err
		}
		if err != nil {
			block, err = cu.MemAlloc(1 << class)
		}
	}
	if err != nil {
		return err
	}
	p.classOf[block], p.idle[class] = class, append(p.idle[class], block)
	p.held += 1 << class
	return nil
}

func (d *gpu) trim() error {
	p, err := &d.pool, d.stream.Synchronize()
	for class, blocks := range p.idle {
		for _, block := range blocks {
			err = errors.Join(err, cu.MemFree(block))
			delete(p.classOf, block)
			p.held -= 1 << class
		}
		p.idle[class] = nil
	}
	return err
}
