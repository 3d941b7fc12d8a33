package nifti

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"
)

// nibabel runs testdata/peer.py, or skips the test where no Python has nibabel.
func nibabel(t *testing.T, args ...string) []byte {
	t.Helper()
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(python, "-c", "import nibabel").Run() == nil {
			cmd := exec.Command(python, append([]string{"testdata/peer.py"}, args...)...)
			cmd.Stderr = os.Stderr
			out, err := cmd.Output()
			must(t, err)
			return out
		}
	}
	t.Skip("needs Python with nibabel")
	return nil
}

func TestReadsWhatNibabelWrites(t *testing.T) {
	var files map[string][]float64
	must(t, json.Unmarshal(nibabel(t, "write", t.TempDir()), &files))
	if len(files) != 4*len(voxelTypes) {
		t.Fatalf("nibabel wrote %d files", len(files))
	}
	for path, want := range files {
		v, err := Read(path)
		must(t, err)
		if v.Size != [3]int{5, 4, 6} || v.Spacing != [3]float64{0.5, 2, 3} {
			t.Fatalf("%s: size %v, spacing %v", path, v.Size, v.Spacing)
		}
		for i, x := range v.Voxels {
			if math.Abs(float64(x)-want[i]) > 1e-4 {
				t.Fatalf("%s: voxel %d is %v, want %v", path, i, x, want[i])
			}
		}
	}
}

func TestNibabelReadsBothAffines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	dir, args := t.TempDir(), []string{"read"}
	var layouts []Layout
	for i := range 24 {
		// Half turns about an axis, as in any axial stack, are the quaternion's hard case.
		turn := r3.NewRotation(math.Pi, [3]r3.Vec{{X: 1}, {Y: 1}, {Z: 1}}[i%3])
		if i >= 6 {
			turn = r3.NewRotation(7*random.Float64(), r3.Vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()})
		}
		l := Layout{Size: sample.Size, Oriented: true}
		for col, v := range []r3.Vec{{X: 0.5}, {Y: 2}, {Z: float64(3 - i%2*6)}, {X: 10, Y: -20, Z: 30}} {
			v = turn.Rotate(v)
			l.Affine[0][col], l.Affine[1][col], l.Affine[2][col] = v.X, v.Y, v.Z
		}
		path := filepath.Join(dir, fmt.Sprint(i, ".nii.gz"))
		must(t, os.WriteFile(path, encode(t, l), 0o666))
		layouts, args = append(layouts, l), append(args, path)
	}
	var seen []struct {
		QForm, SForm [3][4]float64
		Voxel        float64
	}
	must(t, json.Unmarshal(nibabel(t, args...), &seen))
	for i, l := range layouts {
		for k := range 12 {
			want := l.Affine[k/4][k%4]
			if math.Abs(seen[i].QForm[k/4][k%4]-want) > 1e-4 || math.Abs(seen[i].SForm[k/4][k%4]-want) > 1e-4 {
				t.Fatalf("wrote %v, nibabel read %+v", l.Affine, seen[i])
			}
		}
		if want := 3.0 + 1*4 + 0*12 + 1*24; seen[i].Voxel != want {
			t.Errorf("voxel (3, 1, 0, 1) is %v, want %v", seen[i].Voxel, want)
		}
	}
}
