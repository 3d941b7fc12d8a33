package device

import (
	"fmt"
	"unsafe"
)

// Shape is the size of a tensor. Element (n, y, x, c) is at ((n*H+y)*W+x)*C + c.
// For images, H runs along the readout and W along the phase axis.
type Shape struct{ N, H, W, C int }

// Len returns the number of elements.
func (s Shape) Len() int { return s.N * s.H * s.W * s.C }

func (s Shape) String() string { return fmt.Sprintf("(%d, %d, %d, %d)", s.N, s.H, s.W, s.C) }

// Memory is a run of float32 values that only the device which made it can read.
type Memory interface {
	// Slice returns the values [from, to) without copying them.
	Slice(from, to int) Memory
}

// Tensor is a dense float32 array on a device. The zero Tensor stands for an absent operand.
type Tensor struct {
	Shape
	Data Memory
}

// Absent reports whether t is the zero Tensor.
func (t Tensor) Absent() bool { return t.Data == nil }

// View returns the elements of t from offset on under another shape. A view is never freed.
func (t Tensor) View(offset int, s Shape) Tensor {
	return Tensor{s, t.Data.Slice(offset, offset+s.Len())}
}

// From allocates a tensor on d and fills it with values.
func From(d Device, s Shape, values []float32) Tensor {
	t := d.Alloc(s)
	d.Upload(t, values)
	return t
}

// Read waits for t and returns a copy of its values.
func Read(d Device, t Tensor) []float32 {
	values := make([]float32, t.Len())
	d.Download(values, t)
	return values
}

// Floats returns the memory of z as real and imaginary parts side by side, the way tensors hold complex values.
func Floats(z []complex64) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(z))), 2*len(z))
}
