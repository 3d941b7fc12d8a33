package cg_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"snapmri/cg"
	"snapmri/device"
	"snapmri/device/cpu"
)

func TestSolveMatchesADenseSolve(t *testing.T) {
	const n, rank, lambda = 8, 5, 0.1
	d, random := cpu.New(1), rand.New(rand.NewPCG(1, 1))
	defer d.Close()
	normals := func(count int) ([]float64, []float32) {
		wide, narrow := make([]float64, count), make([]float32, count)
		for i := range wide {
			narrow[i] = float32(random.NormFloat64())
			wide[i] = float64(narrow[i])
		}
		return wide, narrow
	}
	entries, _ := normals(rank * n)
	var gram mat.Dense
	gram.Mul(mat.NewDense(rank, n, entries).T(), mat.NewDense(rank, n, entries))
	normal := func(dst, x device.Tensor) {
		in, out := device.Read(d, x), make([]float32, x.Len())
		for i := range out {
			for j, g := range gram.RawRowView(i % n) {
				out[i] += float32(g) * in[i-i%n+j]
			}
		}
		d.Upload(dst, out)
	}

	// The last of three rows has nothing to solve.
	shape := device.Shape{N: 1, H: 3, W: n / 2, C: 2}
	start, start32 := normals(2 * n)
	b, b32 := normals(2 * n)
	x := d.Alloc(shape)
	cg.Solve(d, x, normal, device.System{
		Start: device.From(d, shape, append(start32, make([]float32, n)...)), B: device.From(d, shape, append(b32, make([]float32, n)...)),
		Lambda: device.From(d, device.Shape{N: 1, H: 1, W: 1, C: 1}, []float32{lambda}), Steps: 20, Tolerance: 1e-7,
	})

	system, sides := mat.DenseCopyOf(&gram), mat.NewDense(3, n, nil)
	for i := range n {
		system.Set(i, i, gram.At(i, i)+lambda)
	}
	for i := range b {
		sides.Set(i/n, i%n, b[i]+lambda*start[i])
	}
	var want mat.Dense
	if err := want.Solve(system, sides.T()); err != nil {
		t.Fatal(err)
	}
	for i, got := range device.Read(d, x) {
		if !(math.Abs(float64(got)-want.At(i%n, i/n)) < 1e-3) {
			t.Errorf("element %d is %g, want %g", i, got, want.At(i%n, i/n))
		}
	}
}
