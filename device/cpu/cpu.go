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
	workers []*worker

	kernels *kernels // for the convolutions
	exact   *kernels // for everything else: float32 throughout
	zeros   scratch

	// The operation in progress lives here, so that handing it to the crew allocates nothing.
	tasks struct {
		apply    mapTask
		join     joinTask
		pick     pickTask
		sum      sumTask
		blur     blurTask
		random   randomTask
		matMul   matMulTask
		conv     convTask
		gradient gradientTask
	}
}

var _ device.Device = (*Device)(nil)

// kernelsAt holds the kernels of each level that this build has.
var kernelsAt = map[simd.Level]*kernels{simd.Go: &goKernels}

// New returns a device that uses the given number of threads and the best instruction set at hand.
func New(threads int) *Device { return NewWith(threads, simd.Best()) }

// NewWith is New with an upper limit on the instruction set. Below simd.BF16, all arithmetic is float32.
func NewWith(threads int, level simd.Level) *Device {
	threads, level = max(threads, 1), min(level, simd.Best())
	d := &Device{
		threads: threads, level: level, crew: newCrew(threads),
		kernels: kernelsAt[level], exact: kernelsAt[min(level, simd.AVX512)],
	}
	for range threads {
		d.workers = append(d.workers, newWorker(d.exact))
	}
	return d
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

// broadcasts reports whether t is absent or can stand for a tensor of shape s.
func broadcasts(t device.Tensor, s device.Shape) bool {
	fits := func(a, b int) bool { return a == b || a == 1 }
	return t.Absent() || t.N > 0 && fits(t.H, s.H) && fits(t.W, s.W) && fits(t.C, s.C)
}

// imageOf returns the values of image n mod N, or nil if t is absent.
func imageOf(t device.Tensor, n int) []float32 {
	if t.Absent() {
		return nil
	}
	size := t.H * t.W * t.C
	return values(t)[n%t.N*size:][:size]
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
func roundUp(a, b int) int { return ceilDiv(a, b) * b }
