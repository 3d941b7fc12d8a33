//go:build cuda

package cuda

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"gorgonia.org/cu"

	"snapmri/device"
	"snapmri/device/cuda/internal/driver"
)

// Count returns the number of GPUs, which is zero where there is no driver. Open tells why.
func Count() int {
	if driver.Load() != nil {
		return 0
	}
	count, _ := cu.NumDevices()
	return count
}

// Open returns a device on the GPU with the given index. Devices on one GPU run side by side.
func Open(index int) (device.Device, error) {
	if err := driver.Load(); err != nil {
		return nil, err
	}
	if count := Count(); index < 0 || index >= count {
		return nil, fmt.Errorf("there is no GPU %d: the NVIDIA driver shows %d, numbered from 0", index, count)
	}
	c, err := openCard(index)
	if err != nil {
		return nil, fmt.Errorf("GPU %d: %w", index, err)
	}
	d := &gpu{card: c, functions: make([]*function, kernelCount), pool: pool{classOf: map[cu.DevicePtr]int{}}}
	if os.Getenv("SNAPMRI_CUDA_PROFILE") != "" {
		d.profile = &profile{totals: map[string]*total{}}
	}
	d.call("creating a stream", func() (err error) {
		d.stream, err = cu.MakeStream(cu.NonBlocking)
		return err
	})
	if d.err != nil {
		return nil, d.err
	}
	d.launcher = driver.NewLauncher(c.context, d.stream)
	return d, nil
}

// card is what the devices on one GPU share. It lasts as long as the process.
type card struct {
	name            string
	context         cu.CUContext
	multiprocessors int
	maxShared       int // bytes of shared memory that one block may have

	loading sync.Mutex // guards the rest
	modules map[string]cu.Module
	loaded  map[*kernel]*function
}

var (
	opening sync.Mutex
	cards   = map[int]*card{}
)

func openCard(index int) (*card, error) {
	opening.Lock()
	defer opening.Unlock()
	if c := cards[index]; c != nil {
		return c, nil
	}
	dev, err := cu.GetDevice(index)
	if err != nil {
		return nil, err
	}
	c := &card{modules: map[string]cu.Module{}, loaded: map[*kernel]*function{}}
	if c.name, err = dev.Name(); err != nil {
		return nil, err
	}
	const maxSharedMemoryPerBlockOptIn = cu.DeviceAttribute(97)
	values, err := dev.Attributes(cu.ComputeCapabilityMajor, cu.MultiprocessorCount, maxSharedMemoryPerBlockOptIn)
	if err != nil {
		return nil, err
	}
	if values[0] < 8 {
		return nil, fmt.Errorf("%s is too old: compute capability 8.0 (Ampere) or later is needed", c.name)
	}
	c.multiprocessors, c.maxShared = values[1], values[2]
	if c.context, err = dev.RetainPrimaryCtx(); err != nil {
		return nil, err
	}
	cards[index] = c
	return c, nil
}

// gpu is a stream with its own memory.
type gpu struct {
	*card
	stream    cu.Stream
	launcher  *driver.Launcher
	functions []*function // by kernel.id; nil until first used
	pool      pool
	staging   staging
	packs     packArgs // Pack calls that wait to share a launch
	profile   *profile // nil unless asked for
	err       error
}

func (d *gpu) Name() string { return d.name }

func (d *gpu) Err() error {
	d.flushPacks()
	d.call("running kernels", d.stream.Synchronize)
	return d.err
}

func (d *gpu) Close() {
	if d.launcher == nil {
		return
	}
	if d.Err() == nil && d.profile != nil {
		d.call("profiling", func() error { return d.profile.print(os.Stderr) })
	}
	// After a failure these calls may fail too, and there is nothing more to be done about it.
	_ = d.inContext(func() error {
		_ = d.stream.Synchronize()
		d.profile.release()
		d.staging.release()
		for p := range d.pool.classOf {
			_ = cu.MemFree(p)
		}
		return d.stream.Destroy()
	})
	d.launcher = nil
	d.fail("using the device", os.ErrClosed)
}

// inContext runs f on an OS thread whose current context is the card's.
func (c *card) inContext(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.SetCurrentContext(c.context); err != nil {
		return err
	}
	return f()
}

// call makes the driver calls in f, unless the device has failed.
func (d *gpu) call(doing string, f func() error) {
	if d.err == nil {
		d.fail(doing, d.inContext(f))
	}
}

// fail records err if it is the first failure.
func (d *gpu) fail(doing string, err error) {
	if err != nil && d.err == nil {
		d.err = fmt.Errorf("%s: %s: %w", d.name, doing, err)
	}
}

// require panics unless the shapes given to an operation fit.
func require(fits bool, operation string, shapes ...device.Shape) {
	if !fits {
		// The copy keeps the caller's list off the heap.
		panic(fmt.Sprintf("cuda: %s: shapes do not fit: %v", operation, append([]device.Shape{}, shapes...)))
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
