package snap_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/internal/graph"
	"snapmri/sense"
	"snapmri/snap"
)

// row is a one-row scan with fewer samples than unknowns, and its operator as a real matrix.
type row struct {
	*sense.Operator
	sigma float64
	a     *mat.Dense
	y     *mat.VecDense
}

func (r row) Sigma() *graph.Node { return graph.Scalar(float32(r.sigma)) }

const cols, unknowns = 5, 5 * device.Channels

func newRow(dev device.Device, sigma float64) row {
	const coils = 3
	random := rand.New(rand.NewPCG(1, 2))
	normal := func() complex64 { return complex64(complex(random.NormFloat64(), random.NormFloat64()) / 3) }
	s := sense.Scan{Acquisition: device.Acquisition{Rows: 1, Cols: cols, Coils: coils, Wrapped: []bool{true}, Lines: []int{1, 2}}}
	s.Weight, s.Centre = []float32{1, 1, 1, 1, 1}, [2]int{1, 3}
	for range device.Sets * coils * cols {
		s.Maps = append(s.Maps, normal())
	}
	r := row{sigma: sigma, a: mat.NewDense(4*coils, unknowns, nil), y: mat.NewVecDense(4*coils, nil)}
	for i := range 2 * coils {
		s.Samples = append(s.Samples, normal())
		r.y.SetVec(2*i, float64(real(s.Samples[i])))
		r.y.SetVec(2*i+1, float64(imag(s.Samples[i])))
		for j := range cols * device.Sets {
			col, set := j/device.Sets, j%device.Sets
			wave := cmplx.Rect(1/math.Sqrt(cols), -2*math.Pi*float64((s.Lines[i%2]-cols/2)*(col-cols/2))/cols)
			z := wave * complex128(s.Maps[(set*coils+i/2)*cols+col])
			r.a.Slice(2*i, 2*i+2, 2*j, 2*j+2).(*mat.Dense).Copy(mat.NewDense(2, 2, []float64{real(z), -imag(z), imag(z), real(z)}))
		}
	}
	r.Operator = sense.Upload(dev, []sense.Scan{s}, 20)
	return r
}

func toDense(rows int, values []float32) *mat.Dense {
	m := mat.NewDense(rows, len(values)/rows, nil)
	for i, v := range values {
		m.RawMatrix().Data[i] = float64(v)
	}
	return m
}

func relativeError(got, want mat.Matrix) float64 {
	var d mat.Dense
	d.Sub(got, want)
	return mat.Norm(&d, 2) / mat.Norm(want, 2)
}

// checkSource compares many draws of the source with N(gain y, τ² (I - gain A)).
func checkSource(t *testing.T, dev device.Device, r row, gain mat.Matrix) *mat.Dense {
	t.Helper()
	const draws = 40000
	source := snap.NewSource(&graph.Arena{Device: dev}, r, 40, 3)
	values := graph.Read(dev, source.Mean, source.Deviations(0, draws))
	d := toDense(draws, values[1])
	var mean, want, covariance mat.Dense
	mean.Mul(gain, r.y)
	if miss := relativeError(toDense(unknowns, values[0]), &mean); !(miss < 0.01) {
		t.Errorf("m is off by %g of its norm", miss)
	}
	for j := range unknowns {
		if offset := mat.Sum(d.ColView(j)) / draws; !(math.Abs(offset) < 4*snap.Tau/math.Sqrt(draws)) {
			t.Errorf("component %d of d has the mean %g", j, offset)
		}
	}
	want.Mul(gain, r.a)
	want.Apply(func(i, j int, v float64) float64 {
		if i == j {
			v--
		}
		return -v * snap.Tau * snap.Tau
	}, &want)
	covariance.Mul(d.T(), d)
	covariance.Scale(1.0/draws, &covariance)
	if miss := relativeError(&covariance, &want); !(miss < 0.03) {
		t.Errorf("the covariance is off by %g of its norm", miss)
	}
	return d
}

// tikhonov returns Aᴴ (A Aᴴ + λI)⁻¹, which is the pseudoinverse at λ = 0.
func tikhonov(t *testing.T, a *mat.Dense, lambda float64) mat.Matrix {
	var gram, gain mat.Dense
	gram.Mul(a, a.T())
	for i := range a.RawMatrix().Rows {
		gram.Set(i, i, gram.At(i, i)+lambda)
	}
	if err := gain.Solve(&gram, a); err != nil {
		t.Fatal(err)
	}
	return gain.T()
}

func TestSourceHasTheTikhonovMeanAndCovariance(t *testing.T) {
	dev := cpu.New(1)
	defer dev.Close()
	r := newRow(dev, 0.03)
	checkSource(t, dev, r, tikhonov(t, r.a, 0.03*0.03/(snap.Tau*snap.Tau)))
}

func TestWithoutNoiseTheSourceIsThePseudoinversePlusNullSpaceNoise(t *testing.T) {
	dev := cpu.New(1)
	defer dev.Close()
	r := newRow(dev, 1e-5)
	d := checkSource(t, dev, r, tikhonov(t, r.a, 0))
	var seen mat.Dense
	seen.Mul(d, r.a.T())
	if share := mat.Norm(&seen, 2) / mat.Norm(d, 2); !(share < 0.005) {
		t.Errorf("the measurements see %g of the deviations", share)
	}
}

func TestDrawsDoNotDependOnTheirCount(t *testing.T) {
	dev := cpu.New(1)
	defer dev.Close()
	arena := &graph.Arena{Device: dev}
	source := snap.NewSource(arena, newRow(dev, 0.03), 20, 3)
	all, latest := graph.Read(dev, source.Deviations(0, 11))[0], arena.Alloc(source.Mean.Shape)
	for _, count := range []int{1, 8, 21} {
		seen := 0
		err := source.Sample(dev, count, func(d, _ *graph.Node) []graph.Store { return []graph.Store{{Dst: latest, Value: d}} },
			func(draw int) error {
				seen++
				for i, got := range device.Read(dev, latest) {
					if want := float32(1-draw%2*2) * all[draw/2*unknowns+i]; got != want {
						t.Fatalf("draw %d of %d: element %d is %g, want %g", draw, count, i, got, want)
					}
				}
				return nil
			})
		if err != nil || seen != count {
			t.Errorf("%d of %d draws were made: %v", seen, count, err)
		}
	}
}
