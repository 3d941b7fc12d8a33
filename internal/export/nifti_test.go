package export

import (
	"encoding/binary"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"snapmri/internal/nifti"
	"snapmri/internal/result"
)

// voxel is a value and its position in LPS.
type voxel struct {
	at    r3.Vec
	value float64
}

// voxels reads a NIfTI file and places it by its sform.
func voxels(t *testing.T, path string) (all []voxel) {
	t.Helper()
	v, err := nifti.Read(path)
	must(t, err)
	header := []byte(contents(t, path)[""])
	var sform [3][4]float32
	_, err = binary.Decode(header[280:], binary.LittleEndian, &sform)
	must(t, err)
	depth := int(binary.LittleEndian.Uint16(header[46:]))
	for i, value := range v.Voxels {
		index := [4]int{i % v.Size[0], i / v.Size[0] % v.Size[1], i / v.Size[0] / v.Size[1] % depth, 1}
		var ras [3]float64
		for k := range 12 {
			ras[k/4] += float64(sform[k/4][k%4]) * float64(index[k%4])
		}
		all = append(all, voxel{r3.Vec{X: -ras[0], Y: -ras[1], Z: ras[2]}, float64(value)})
	}
	return all
}

// checkScene compares voxels of the image, or else of the map, with the scene at their positions.
func checkScene(t *testing.T, name string, all []voxel, tolerance float64) {
	t.Helper()
	for _, v := range all {
		want, uncertainty := scene(v.at)
		if !strings.Contains(name, "image") {
			want = uncertainty
		}
		if math.Abs(v.value-want) > tolerance {
			t.Fatalf("%s has %g at %v, where the scene has %g", name, v.value, v.at, want)
		}
	}
}

// varied returns images with a counter changed.
func varied(images []result.Image, change func(*result.Image)) []result.Image {
	for i := range images {
		change(&images[i])
	}
	return images
}

func TestNIfTIPutsEveryVoxelInItsPlace(t *testing.T) {
	type stacks struct {
		images []result.Image
		want   map[string]int // the images in each file, by suffix
	}
	later := func(im *result.Image) { im.Repetition = 1 }
	cases := map[string]stacks{
		"one slice": {slab(oblique, 1), map[string]int{"": 1}},
		"localiser": {slices.Concat(slab(axial, 2), slab(sagittal, 3)), map[string]int{"-stack1": 2, "-stack2": 3}},
		"a gap":     {slices.Delete(slab(axial, 5), 1, 2), map[string]int{"-stack1": 2, "-stack2": 2}},
		"repeated":  {slices.Concat(slab(axial, 3), varied(slab(axial, 3), later)), map[string]int{"": 6}},
		"aborted":   {slices.Concat(slab(axial, 3), varied(slab(axial, 2), later)), map[string]int{"-stack1": 3, "-stack2": 2}},
		"contrasts": {slices.Concat(varied(slab(axial, 3), func(im *result.Image) { im.Contrast = 1 }), slab(axial, 2)),
			map[string]int{"-contrast1": 2, "-contrast2": 3}},
	}
	for name, o := range orientations {
		cases[name] = stacks{slab(o, 5), map[string]int{"": 5}}
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			dir := exported(t, "nifti", newFake(c.images), Options{})
			if files := contents(t, dir); len(files) != 2*len(c.want) {
				t.Fatalf("wrote %v", slices.Sorted(maps.Keys(files)))
			}
			for suffix, images := range c.want {
				for _, kind := range kinds[:2] {
					all := voxels(t, filepath.Join(dir, kind+suffix+".nii.gz"))
					if len(all) != images*21*16 {
						t.Errorf("%s%s has %d voxels", kind, suffix, len(all))
					}
					checkScene(t, kind, all, 1e-9)
				}
			}
		})
	}
}

// unplaced returns slices as fastMRI gives them.
func unplaced(n int) *fake {
	r := newFake(slab(axial, n))
	varied(r.info.Images, func(im *result.Image) {
		im.Position, im.ReadDir, im.PhaseDir, im.SliceDir = [3]float64{}, [3]float64{}, [3]float64{}, [3]float64{}
	})
	return r
}

func TestNIfTIClaimsNoOrientationThatTheScanLacks(t *testing.T) {
	r := unplaced(3)
	path := filepath.Join(exported(t, "nifti", r, Options{}), "image.nii.gz")
	v, err := nifti.Read(path)
	must(t, err)
	file := contents(t, path)[""]
	if codes := file[252:256]; codes != "\x00\x00\x00\x00" || !strings.Contains(file, unoriented) {
		t.Errorf("the form codes are %q and the description %q", codes, file[148:228])
	}
	if v.Spacing != [3]float64{2, 1.5, 3} || !slices.Equal(v.Voxels, slices.Concat(r.image...)) {
		t.Errorf("the spacing is %v, or the voxels are not the result's", v.Spacing)
	}
}
