package result

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/hdf5"
	"snapmri/internal/reader"
	"snapmri/ismrmrd"
)

func TestMain(m *testing.M) {
	reader.Serve()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample is what testdata/version1.h5 holds, with the pixels of ramp. Never change either.
func sample() *Info {
	info := &Info{
		Source: "größe.h5", Fingerprint: "f00d", Stamp: "57a3", Version: "0.1.0", Model: "abcd",
		Settings: map[string]any{"draws": int64(2), "accel": 2.5, "mask": "random", "noise": "", "save-draws": true},
		Header:   "<ismrmrdHeader/>", Acquisition: "AXT2", PatientID: "p1", Notes: []string{"One.", "Two."},
		Height: 4, Width: 5, Draws: 2,
	}
	for i := range 3 {
		x := float64(i)
		info.Images = append(info.Images, Image{
			Image: ismrmrd.Image{Slice: i, Contrast: i + 1, Phase: i + 2, Repetition: i + 3, Set: i + 4,
				Position: [3]float64{1, -2, x}, ReadDir: [3]float64{1, 0, 0}, PhaseDir: [3]float64{0, 1, 0},
				SliceDir: [3]float64{0, 0, 1}, Spacing: [3]float64{0.5, 0.75, 3}},
			Accel: 4 + x, Noise: 1e-5, Misfit: x + 0.5, Flagged: i == 2})
	}
	return info
}

func ramp(start int) (values []float32, draw []complex64) {
	for i := range 20 {
		values, draw = append(values, float32(start+i)), append(draw, complex(float32(start), float32(i)))
	}
	return values, draw
}

// writeSample writes the images and draws in an order that seed shuffles.
func writeSample(t *testing.T, seed uint64) string {
	path := filepath.Join(t.TempDir(), "result.h5")
	w, err := Create(path, sample())
	must(t, err)
	defer w.Close()
	for _, k := range rand.New(rand.NewPCG(seed, 0)).Perm(9) {
		if w.Finish() == nil {
			t.Fatal("an incomplete result was finished")
		}
		image, part := k/3, k%3
		values, draw := ramp(1000*image + 100*part)
		if part == 0 {
			uncertainty, _ := ramp(-1000 * image)
			must(t, w.WriteImage(image, values, uncertainty))
		} else {
			must(t, w.WriteDraw(image, part-1, draw))
		}
	}
	must(t, w.Finish())
	return path
}

func TestNewAndStoredResultsReadBack(t *testing.T) {
	for _, path := range []string{writeSample(t, 0), "testdata/version1.h5"} {
		r, err := Open(t.Context(), path)
		must(t, err)
		if !reflect.DeepEqual(r.Info(), sample()) {
			t.Errorf("%s holds %+v\nwant %+v", path, r.Info(), sample())
		}
		for image := range 3 {
			got, gotUncertainty, err := r.Pixels(image)
			must(t, err)
			gotDraw, err := r.Draw(image, 1)
			must(t, err)
			want, _ := ramp(1000 * image)
			wantUncertainty, _ := ramp(-1000 * image)
			_, wantDraw := ramp(1000*image + 200)
			if !slices.Equal(got, want) || !slices.Equal(gotUncertainty, wantUncertainty) || !slices.Equal(gotDraw, wantDraw) {
				t.Errorf("%s: image %d differs", path, image)
			}
		}
		if _, _, err := r.Pixels(3); err == nil {
			t.Error("an image past the end was read")
		}
	}
}

func TestBytesDoNotDependOnTheOrderOfWrites(t *testing.T) {
	first, err := os.ReadFile(writeSample(t, 0))
	must(t, err)
	for seed := range uint64(4) {
		other, err := os.ReadFile(writeSample(t, seed+1))
		if err != nil || !bytes.Equal(first, other) {
			t.Errorf("order %d gives other bytes (%v)", seed+1, err)
		}
	}
}

func TestH5pyReadsAResult(t *testing.T) {
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import h5py").Run() != nil {
		t.Skip("needs python3-h5py")
	}
	out, err := exec.Command(python, "-c", `import h5py, sys
f = h5py.File(sys.argv[1])
for d in f["reconstruction"], f["uncertainty"], f["draws"], f["flagged"]: print(d.dtype, d.shape, d[()].flat[-1])
print(f.attrs["format_version"], f.attrs["draws"], f.attrs["mask"], f.attrs["save-draws"])`, writeSample(t, 0)).CombinedOutput()
	want := "float32 (3, 4, 5) 2019.0\nfloat32 (3, 4, 5) -1981.0\ncomplex64 (3, 2, 4, 5) (2200+19j)\nbool (3,) True\n1 2 random True\n"
	if err != nil || string(out) != want {
		t.Errorf("h5py says (%v)\n%s\nwant\n%s", err, out, want)
	}
}

func TestOtherFilesGetAClearError(t *testing.T) {
	build := func(version int64, datasets map[string][]int) string {
		path := filepath.Join(t.TempDir(), "other.h5")
		f, err := hdf5.Create(path)
		must(t, err)
		if version > 0 {
			must(t, f.SetAttr(formatAttr, version))
		}
		for name, shape := range datasets {
			_, err := f.CreateDataset(name, float32(0), shape...)
			must(t, err)
		}
		must(t, f.Close())
		return path
	}
	truncated := writeSample(t, 0)
	must(t, os.Truncate(truncated, 3000))
	image := []int{1, 2, 2}
	for _, c := range []struct{ path, want string }{
		{"result_test.go", "not an HDF5 file"},
		{"missing.h5", "no such file"},
		{truncated, "truncated"},
		{build(0, map[string][]int{reconstructionData: image}), ErrNotResult.Error()},
		{build(2, map[string][]int{"kspace": image}), ErrNotResult.Error()},
		{build(2, nil), "install a newer snapmri"},
		{build(1, map[string][]int{reconstructionData: image}), "uncertainty: the dataset is missing"},
		{build(1, map[string][]int{reconstructionData: image, uncertaintyData: {1, 2, 3}}), "shape"},
		{build(1, map[string][]int{reconstructionData: {1, 1 << 20, 1 << 20}}), "shape"},
	} {
		_, err := Open(t.Context(), c.path)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrNotResult) != (c.want == ErrNotResult.Error()) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAResultReplacedWhileOpenIsNotMixedUp(t *testing.T) {
	path := writeSample(t, 0)
	r, err := Open(t.Context(), path)
	must(t, err)
	must(t, os.Rename(writeSample(t, 0), path))
	if _, _, err := r.Pixels(0); err == nil {
		t.Error("pixels were read from another file")
	}
}
