package nifti

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func ramp(n int) []float32 {
	voxels := make([]float32, n)
	for i := range voxels {
		voxels[i] = float32(i)
	}
	return voxels
}

// encode returns a .nii.gz whose voxels count up from zero.
func encode(t testing.TB, l Layout) []byte {
	t.Helper()
	var file bytes.Buffer
	w, err := NewWriter(&file, l)
	must(t, err)
	must(t, w.Write(ramp(l.Size[0]*l.Size[1]*l.Size[2]*l.Size[3])))
	must(t, w.Close())
	return file.Bytes()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var sample = Layout{Size: [4]int{4, 3, 2, 2}, Affine: [3][4]float64{{0.5}, {0, 2}, {0, 0, 3}}}

// edited returns the sample, uncompressed, with a changed header.
func edited(t testing.TB, edit func(*header)) []byte {
	zip, err := gzip.NewReader(bytes.NewReader(encode(t, sample)))
	must(t, err)
	file, err := io.ReadAll(zip)
	must(t, err)
	h, order, err := readHeader(bytes.NewReader(file))
	must(t, err)
	edit(h)
	_, err = binary.Encode(file, order, h)
	must(t, err)
	return file
}

func TestRoundTrip(t *testing.T) {
	v, err := decode(bytes.NewReader(encode(t, sample)))
	must(t, err)
	if v.Size != [3]int{4, 3, 4} || v.Spacing != [3]float64{0.5, 2, 3} || !slices.Equal(v.Voxels, ramp(48)) {
		t.Errorf("read back %+v", v)
	}
}

func TestWriterCountsVoxels(t *testing.T) {
	w, err := NewWriter(io.Discard, sample)
	must(t, err)
	must(t, w.Write(ramp(47)))
	if w.Close() == nil {
		t.Error("a short image was accepted")
	}
}

func TestBadFilesNameTheirCause(t *testing.T) {
	zipped := encode(t, sample)
	badSum := slices.Clone(zipped)
	badSum[len(badSum)-6]++
	for _, c := range []struct {
		want string
		file []byte
	}{
		{"cut short", nil},
		{"cut short", zipped[:len(zipped)-20]},
		{"cut short", edited(t, func(h *header) { h.Dim = [8]int16{3, 1000, 1000, 1000} })},
		{"checksum", badSum},
		{"not a single-file", bytes.Repeat([]byte("text"), 100)},
		{"NIfTI-2", edited(t, func(h *header) { h.Size = headerSizeNIfTI2 })},
		{"over the limit", edited(t, func(h *header) { h.Dim = [8]int16{4, 32000, 32000, 32000, 32000} })},
		{"damaged", edited(t, func(h *header) { h.Dim[0] = 8 })},
		{"damaged", edited(t, func(h *header) { h.Dim[2] = -3 })},
		{"damaged", edited(t, func(h *header) { h.Offset = float32(math.NaN()) })},
		{"data type 128", edited(t, func(h *header) { h.Type = 128 })},
	} {
		path := filepath.Join(t.TempDir(), "bad.nii")
		must(t, os.WriteFile(path, c.file, 0o666))
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(f, sample))
	for code := range voxelTypes {
		f.Add(edited(f, func(h *header) { h.Type, h.Dim[4] = code, 1 }))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		v, err := decode(bytes.NewReader(file))
		if err != nil {
			return
		}
		if len(v.Voxels) != v.Size[0]*v.Size[1]*v.Size[2] {
			t.Errorf("%d voxels for a size of %v", len(v.Voxels), v.Size)
		}
		for _, x := range v.Voxels {
			if math.IsNaN(float64(x - x)) {
				t.Fatalf("a voxel is %v", x)
			}
		}
	})
}
