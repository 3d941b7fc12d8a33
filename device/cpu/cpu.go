// Package cpu implements device.Device on the host's processor, with generated AVX2 and AVX-512
// kernels where it has them and plain Go elsewhere.
package cpu

import (
	"fmt"

	"snapmri/device"
	"snapmri/internal/simd"
)

// Device computes each operation before the call returns.
type Device struct {
	threads int
	level   simd.Level
	crew    *crew
	pool    pool
}

// New returns a device that uses the given number of threads and the best instruction set at hand.
func New(threads int) *Device { return NewWith(threads, simd.Best()) }

// NewWith is New with an upper limit on the instruction set. Below simd.BF16, all arithmetic is float32.
func NewWith(threads int, level simd.Level) *Device {
	threads = max(threads, 1)
	return &Device{threads: threads, level: min(level, simd.Best()), crew: newCrew(threads)}
}

// Name implements device.Device.
func (d *Device) Name() string {
	if d.threads == 1 {
		return fmt.Sprintf("CPU (%v, 1 thread)", d.level)
	}
	return fmt.Sprintf("CPU (%v, %d threads)", d.level, d.threads)
}

// Err implements device.Device. It always returns nil.
func (d *Device) Err() error { return nil }

// Close implements device.Device.
func (d *Device) Close() {
	d.crew.dismiss()
	d.pool = pool{}
}

// require panics unless the shapes given to an operation fit.
func require(fit bool, op string, shapes ...device.Shape) {
	if !fit {
		panic(fmt.Sprintf("cpu: shapes %v do not fit %s", append([]device.Shape(nil), shapes...), op))
	}
}
