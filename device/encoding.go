package device

// Sets is the number of sets of coil maps. The second one describes anatomy that wraps.
const Sets = 2

// Channels is the C of an image: the real and imaginary parts of each set in turn.
const Channels = 2 * Sets

// Acquisition describes A = M F S for an image whose readout is already transformed, so that each
// row stands alone. F is the centred orthonormal transform along a row, with DC at Cols/2.
type Acquisition struct {
	Rows, Cols, Coils int
	// Maps holds S at ((row*Sets+set)*Coils+coil)*Cols + col.
	Maps []complex64
	// Wrapped tells for each row whether the second set is in use. Elsewhere it counts as zero.
	Wrapped []bool
	// Lines lists the columns of k-space that M keeps, in ascending order.
	Lines []int
}

// SampleShape returns the shape of n images' samples: (n, row, coil, 2*line), with real and imaginary
// parts side by side. It fits the most coils and the most lines among scans.
func SampleShape(n int, scans []Acquisition) Shape {
	s := Shape{N: n, H: scans[0].Rows}
	for _, a := range scans {
		s.W, s.C = max(s.W, a.Coils), max(s.C, 2*len(a.Lines))
	}
	return s
}

// Encoding is a batch of acquisitions on a device. Images are (N, Rows, Cols, Channels), and
// image n belongs to acquisition n mod their number.
type Encoding interface {
	// Forward sets dst = A x. Coils and lines that an acquisition lacks become zero.
	Forward(dst, x Tensor)
	// Adjoint sets dst = Aᴴ y. It ignores coils and lines that an acquisition lacks.
	Adjoint(dst, y Tensor)
	// Normal sets dst = AᴴA x.
	Normal(dst, x Tensor)
	// Solve is the fused form of cg.Solve over Normal. It reports false, having done nothing,
	// where the device has no such kernel.
	Solve(dst Tensor, s System) bool
	// Free releases the device's copy.
	Free()
}

// System is (AᴴA + λI) x = B + λ Start, whose solution minimises |Ax - y|² + λ|x - Start|² for B = Aᴴy.
//
// Conjugate gradients begin at Start, with the residual B - AᴴA Start, and each row has its own step
// sizes. A row stops after Steps steps, or before a step once its residual's norm is at most Tolerance
// times the first one's.
type System struct {
	Start     Tensor // optional, shaped like the solution
	B         Tensor // optional; broadcasts along N
	Lambda    Tensor // (N, 1, 1, 1), positive; broadcasts along N
	Steps     int
	Tolerance float32
}
