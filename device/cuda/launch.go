//go:build cuda

package cuda

import (
	"math/bits"
	"sync/atomic"

	"gorgonia.org/cu"

	"snapmri/device/cuda/internal/driver"
	"snapmri/device/cuda/internal/kernels"
)

// kernel names a KERNEL in internal/kernels/<module>.cu.
type kernel struct {
	module, name string
	id           int
}

var kernelCount int

// newKernel declares a kernel. It may only be called while the package is initialised.
func newKernel(module, name string) *kernel {
	kernelCount++
	return &kernel{module, name, kernelCount - 1}
}

// function is a kernel that is loaded on a card.
type function struct {
	cu.Function
	shared atomic.Int64 // the dynamic shared memory that it has been allowed
}

// grid is the size of a launch: x by y by z blocks, where a y or z of 0 counts as 1, and each block's
// threads and bytes of dynamic shared memory.
type grid struct{ x, y, z, threads, shared int }

// blockThreads is the size of the blocks of most kernels.
const blockThreads = 256

// over returns a grid with a thread for each of n items.
func over(n int) grid { return grid{x: ceilDiv(n, blockThreads), threads: blockThreads} }

// launch queues k. The fields of args must lie as those of the kernel's struct do.
func launch[A any](d *gpu, k *kernel, g grid, args A) {
	d.flushPacks()
	driver.SetArgs(d.launcher, args)
	d.start(k, g)
}

func (d *gpu) start(k *kernel, g grid) {
	f := d.functions[k.id]
	if f == nil || int64(g.shared) > f.shared.Load() {
		d.call("loading the kernel "+k.name, func() (err error) {
			f, err = d.load(k, g.shared)
			return err
		})
		d.functions[k.id] = f
	}
	if d.err != nil || g.x == 0 {
		return
	}
	d.mark("")
	d.fail(k.name, d.launcher.Launch(f.Function, g.x, max(g.y, 1), max(g.z, 1), g.threads, g.shared))
	d.mark(k.name)
}

// load returns k, allowed the given shared memory. The driver compiles a module's PTX when the first
// of its kernels is needed, and caches the result on disk.
func (c *card) load(k *kernel, shared int) (*function, error) {
	c.loading.Lock()
	defer c.loading.Unlock()
	module, ok := c.modules[k.module]
	if !ok {
		ptx, err := kernels.PTX.ReadFile(k.module + ".ptx")
		if err != nil {
			return nil, err
		}
		if module, err = cu.LoadData(string(ptx)); err != nil {
			return nil, err
		}
		c.modules[k.module] = module
	}
	f := c.loaded[k]
	if f == nil {
		loaded, err := module.Function(k.name)
		if err != nil {
			return nil, err
		}
		f = &function{Function: loaded}
		c.loaded[k] = f
	}
	if int64(shared) > f.shared.Load() {
		if err := driver.AllowShared(f.Function, shared); err != nil {
			return nil, err
		}
		f.shared.Store(int64(shared))
	}
	return f, nil
}

// divisor is the Divisor of kernel.cuh (Granlund and Montgomery, "Division by invariant integers using
// multiplication", 1994).
type divisor struct{ d, magic, shift uint32 }

func newDivisor(n int) divisor {
	d := uint64(max(n, 1))
	shift := bits.Len64(d - 1)
	return divisor{uint32(d), uint32((1<<shift-d)<<32/d + 1), uint32(shift)}
}
