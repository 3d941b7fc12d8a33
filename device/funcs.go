package device

import "math"

// Functions of Map that have names of their own.
var (
	// ReLU is max(a, 0).
	ReLU = Func{Op: Clamp, Q: math.MaxFloat32}
	// Positive is a where b is positive and finite, else 0.
	Positive = Func{Op: Inside, Q: math.MaxFloat32}
)
