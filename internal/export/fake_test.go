package export

import (
	"context"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"snapmri/internal/picture"
	"snapmri/internal/result"
	"snapmri/ismrmrd"
)

// fake is a result in memory.
type fake struct {
	info               result.Info
	image, uncertainty [][]float32
	// err is what reading pixels returns.
	err error
}

func (f *fake) Info() *result.Info { return &f.info }

func (f *fake) Pixels(i int) (image, uncertainty []float32, err error) {
	return f.image[i], f.uncertainty[i], f.err
}

// Draw lies one uncertainty above the image for even draws, and one below for odd ones.
func (f *fake) Draw(i, draw int) ([]complex64, error) {
	z := make([]complex64, len(f.image[i]))
	for p := range z {
		m := f.image[i][p] + float32(1-draw%2*2)*f.uncertainty[i][p]
		z[p] = complex(0.6*m, 0.8*m)
	}
	return z, nil
}

// orientation is a scan's read and phase directions.
type orientation struct{ read, phase r3.Vec }

var (
	tilt         = r3.NewRotation(0.5, r3.Vec{X: 1, Y: 2, Z: 3})
	axial        = orientation{r3.Vec{X: -1}, r3.Vec{Y: 1}}
	oblique      = orientation{tilt.Rotate(r3.Vec{Y: -1}), tilt.Rotate(r3.Vec{X: 1})}
	sagittal     = orientation{r3.Vec{Z: 1}, r3.Vec{Y: -1}}
	coronal      = orientation{r3.Vec{X: 1}, r3.Vec{Z: 1}}
	orientations = map[string]orientation{"axial": axial, "sagittal": sagittal, "coronal": coronal, "oblique": oblique}
)

func array(v r3.Vec) [3]float64 { return [3]float64{v.X, v.Y, v.Z} }

// slab returns n slices 4 mm apart, off the isocentre and in interleaved order.
func slab(o orientation, n int) (images []result.Image) {
	normal := r3.Cross(o.phase, o.read)
	for i := range n {
		place := 2 * i
		if place >= n {
			place = 2*(i-(n+1)/2) + 1
		}
		images = append(images, result.Image{Accel: 4, Misfit: 1, Image: ismrmrd.Image{
			Slice: i, Position: array(r3.Add(r3.Vec{X: 7, Y: -11, Z: 5}, r3.Scale(4*float64(place), normal))),
			ReadDir: array(o.read), PhaseDir: array(o.phase), SliceDir: array(normal), Spacing: [3]float64{1.5, 2, 3},
		}})
	}
	return images
}

// scene gives image and map at a position. They are linear, so every misplacement shows.
func scene(p r3.Vec) (image, uncertainty float64) {
	return 1e-6 * (400 + p.X + 2*p.Y + 3*p.Z), 1e-7 * (400 - 3*p.X + p.Y - 2*p.Z)
}

// newFake samples the scene on 21 x 16 pixels, placed as ismrmrd.Image defines.
func newFake(images []result.Image) *fake {
	return fill(images, 21, 16, func(im result.Image, row, col int) (float64, float64) {
		down := r3.Scale(float64(row-21/2)*im.Spacing[0], picture.Vec(im.ReadDir))
		across := r3.Scale(float64(col-16/2)*im.Spacing[1], picture.Vec(im.PhaseDir))
		return scene(r3.Add(picture.Vec(im.Position), r3.Add(down, across)))
	})
}

// noisyDiscs is a result of real size, about as hard to compress as a scan.
func noisyDiscs(slices, size int) *fake {
	random := rand.New(rand.NewPCG(1, 1))
	images := slab(axial, slices)
	for i := range images {
		images[i].Spacing = [3]float64{0.7, 0.7, 3}
	}
	return fill(images, size, size, func(_ result.Image, row, col int) (float64, float64) {
		if math.Hypot(float64(row-size/2), float64(col-size/2)) > 0.4*float64(size) {
			return 1e-5 * (1 + random.Float64()), 2e-6 * (1 + random.Float64())
		}
		return 2e-4 * (1 + 0.3*random.Float64()), 1e-5 * (1 + random.Float64())
	})
}

func fill(images []result.Image, height, width int, pixel func(im result.Image, row, col int) (image, uncertainty float64)) *fake {
	f := &fake{info: result.Info{
		Source: "scan.h5", Fingerprint: "f00d", Version: "1.2.3", Model: "abcdef",
		Settings: map[string]any{"seed": int64(0)}, Height: height, Width: width, Images: images,
	}}
	for _, im := range images {
		image, uncertainty := make([]float32, height*width), make([]float32, height*width)
		for p := range image {
			a, b := pixel(im, p/width, p%width)
			image[p], uncertainty[p] = float32(a), float32(b)
		}
		f.image, f.uncertainty = append(f.image, image), append(f.uncertainty, uncertainty)
	}
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// exported writes a format into a new folder and returns its path.
func exported(t testing.TB, format string, r result.Result, o Options) string {
	t.Helper()
	stem := filepath.Join(t.TempDir(), "scan")
	must(t, Write(context.Background(), format, r, stem, o))
	return Path(format, stem)
}
