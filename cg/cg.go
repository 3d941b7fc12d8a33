// Package cg solves regularised normal equations by conjugate gradients, each row of a tensor on its own.
//
// It is the plain form, in a device's basic operations. A device's fused solve is tested against it.
package cg

import "snapmri/device"

// tiny keeps the step of a row whose residual is zero at zero.
const tiny = 1e-30

// Solve sets x to the solution of s, where normal applies the positive semidefinite AᴴA to each row.
// The names follow Shewchuk: r is the residual, p the direction and q its image.
func Solve(d device.Device, x device.Tensor, normal func(dst, x device.Tensor), s device.System) {
	var held []device.Tensor
	alloc := func(shape device.Shape) device.Tensor {
		held = append(held, d.Alloc(shape))
		return held[len(held)-1]
	}
	defer func() {
		for _, t := range held {
			d.Free(t)
		}
	}()
	rows, none := device.Shape{N: x.N, H: x.H, W: 1, C: 1}, device.Tensor{}
	r, p, q, product := alloc(x.Shape), alloc(x.Shape), alloc(x.Shape), alloc(x.Shape)
	rr, next, limit, step := alloc(rows), alloc(rows), alloc(rows), alloc(rows)
	dot := func(dst, a, b device.Tensor) {
		d.Map(product, device.Func{Op: device.Mul, P: 1}, a, b)
		d.Sum(dst, product)
	}
	addScaled := func(dst, a device.Tensor, sign float32, scale, b device.Tensor) {
		d.Map(product, device.Func{Op: device.Mul, P: sign}, scale, b)
		d.Map(dst, device.Func{Op: device.Mix, P: 1, Q: 1}, a, product)
	}
	divide := device.Func{Op: device.Div, P: 1, Q: tiny}

	if s.Start.Absent() {
		d.Map(x, device.Func{Op: device.Fill}, none, none)
	} else {
		d.Map(x, device.Func{Op: device.Affine, P: 1}, s.Start, none)
	}
	normal(q, x)
	d.Map(r, device.Func{Op: device.Affine, P: -1}, q, none)
	if !s.B.Absent() {
		d.Map(r, device.Func{Op: device.Mix, P: 1, Q: 1}, r, s.B)
	}
	d.Map(p, device.Func{Op: device.Affine, P: 1}, r, none)
	dot(rr, r, r)
	d.Map(limit, device.Func{Op: device.Affine, P: s.Tolerance * s.Tolerance}, rr, none)

	for range s.Steps {
		normal(q, p)
		addScaled(q, q, 1, s.Lambda, p)
		dot(step, p, q)
		d.Map(step, divide, rr, step)
		// A row that has converged takes steps of zero from here on.
		d.Map(next, device.Func{Op: device.Mix, P: 1, Q: -1}, rr, limit)
		d.Map(step, device.Positive, step, next)
		addScaled(x, x, 1, step, p)
		addScaled(r, r, -1, step, q)
		dot(next, r, r)
		d.Map(step, divide, next, rr)
		addScaled(p, r, 1, step, p)
		rr, next = next, rr
	}
}
