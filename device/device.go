// Package device declares the few operations that reconstruction and training need from a processor.
// Packages cpu and cuda implement them; nothing else names a device.
//
// The destination comes first and may not overlap an operand unless the method says so.
// Where an operand broadcasts, an H, W or C of 1 repeats along that axis, and image n of the
// result uses image n mod N of the operand.
package device

// Device queues operations in order. One goroutine at a time may use it, from any OS thread.
// The same calls give the same bits, whatever the number of threads.
//
// Shapes that do not fit are a programming error and panic. A failure of the hardware,
// such as a lack of memory, makes every later call do nothing and is reported by Err.
type Device interface {
	// Name describes the processor to a user.
	Name() string
	// Err waits for queued work and returns the first failure.
	Err() error
	// Close releases everything that the device holds.
	Close()

	// Alloc returns a tensor of undefined contents. Freed memory is reused, so it is cheap.
	Alloc(s Shape) Tensor
	// Free takes back a tensor from Alloc. Operations already queued may still use it.
	Free(t Tensor)
	// Upload copies src, which the caller may change as soon as Upload returns.
	Upload(dst Tensor, src []float32)
	// Download waits for src and copies it.
	Download(dst []float32, src Tensor)

	// Map sets dst = f(a, b) element by element. The operands broadcast, and dst may be either one.
	Map(dst Tensor, f Func, a, b Tensor)
	// Sum adds up src over the axes along which dst would broadcast: the adjoint of broadcasting.
	Sum(dst, src Tensor)
	// Join stacks the channels of at most MaxParts parts, which broadcast along N, H and W.
	Join(dst Tensor, parts []Tensor)
	// Pick copies dst.C channels of src, starting at channel from.
	Pick(dst, src Tensor, from int)
	// Blur sets each pixel to the mean of those within radius rows and columns that lie in the image.
	Blur(dst, src Tensor, radius int)
	// MatMul sets dst = a b for each n, or aᵀ b, in float32. A matrix has the shape (N, 1, rows, columns).
	MatMul(dst, a, b Tensor, transposeA bool)
	// Random fills image n of dst with unit normals: elements 2i and 2i+1 are Normals(key, first+n, i).
	Random(dst Tensor, key uint64, first uint32)

	// Pack lays out weights for Conv. With adjoint, the filter is the transpose of the convolution:
	// it maps out channels to in channels, has no bias, and its Kind is kind.Adjoint().
	Pack(kind Kind, weights Tensor, adjoint bool) Filter
	// Conv convolves x as c describes.
	Conv(dst, x Tensor, c Conv)
	// ConvGradient sets dst to the gradient, with respect to the weights and their bias row, of
	// <dy, conv(x)>, or of <dy, conv(max(x, 0))> with relu.
	ConvGradient(dst, x, dy Tensor, kind Kind, relu bool)

	// Encode copies acquisitions of one size to the device.
	Encode(scans []Acquisition) Encoding
}

// MaxParts is the most tensors that Join takes.
const MaxParts = 8

// Op names an elementwise function of operands a and b and constants P and Q.
type Op int32

// The functions of Map. Those that do not name b take it absent.
const (
	Fill   Op = iota // P; a is absent too
	Affine           // P a + Q
	Mix              // P a + Q b
	Mul              // P a b
	Div              // P a / (b + Q)
	Sqrt             // √(P a + Q)
	Log              // ln(P a + Q)
	Exp              // exp(P a + Q)
	Clamp            // min(max(a, P), Q)
	Inside           // a where P < b < Q, else 0
)

// Func is an Op with its constants.
type Func struct {
	Op   Op
	P, Q float32
}
