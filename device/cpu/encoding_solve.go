package cpu

import (
	"slices"

	"snapmri/device"
	"snapmri/internal/lanes"
)

// Solve implements device.Encoding. Each band runs all its steps while its maps are in cache.
func (e *encoding) Solve(dst device.Tensor, s device.System) bool {
	require(like(dst, dst.N, e.image) && (s.Start.Absent() || s.Start.Shape == dst.Shape) &&
		(s.B.Absent() || like(s.B, s.B.N, e.image)) && s.Lambda.Len() == s.Lambda.N,
		"Solve", dst.Shape, s.Start.Shape, s.B.Shape, s.Lambda.Shape)
	e.each(dst.N, func(j job) {
		j.solve(s)
		j.store(dst, j.x)
	})
	return true
}

// perRow is a number for each row of a band.
type perRow = [lanes.Width]float32

func everyRow(v float32) perRow { return perRow{v, v, v, v, v, v, v, v} }

// solve leaves the solution in the workspace's x. The names are those of package cg.
func (j job) solve(s device.System) {
	j.load(j.x, s.Start)
	j.load(j.r, s.B)
	// A set with no maps and no residual stays at Start.
	size, mix := j.sets*j.Size, j.kernels.Mix
	if rest := j.r[size : device.Sets*j.Size]; mix(rest, rest, perRow{}, rest, rest) != (perRow{}) {
		size = device.Sets * j.Size
	}
	x, r, p, q := j.x[:size], j.r[:size], j.p[:size], j.q[:size]
	if s.Start.Absent() {
		clear(q)
	} else {
		j.normal(q, x)
	}
	rr := mix(r, r, everyRow(-1), q, r)
	copy(p, r)
	lambda, limit := everyRow(values(s.Lambda)[j.n%s.Lambda.N]), rr
	for l := range limit {
		limit[l] *= s.Tolerance * s.Tolerance
	}
	var stopped [lanes.Width]bool
	for range s.Steps {
		for l := range stopped {
			stopped[l] = stopped[l] || rr[l] <= limit[l]
		}
		if !slices.Contains(stopped[:], false) {
			return
		}
		j.normal(q, p)
		pq := mix(q, q, lambda, p, p)
		var alpha, minusAlpha, beta perRow
		for l := range stopped {
			// A converged row's curvature can underflow before its residual does.
			if stopped[l] = stopped[l] || pq[l] <= 0; !stopped[l] {
				alpha[l] = rr[l] / pq[l]
				minusAlpha[l] = -alpha[l]
			}
		}
		next := mix(r, r, minusAlpha, q, r)
		for l := range stopped {
			if !stopped[l] {
				beta[l] = next[l] / rr[l]
			}
		}
		mix(x, x, alpha, p, p)
		mix(p, r, beta, p, p)
		rr = next
	}
}
