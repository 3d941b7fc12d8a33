package hdf5

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saved writes a file and opens it again.
func saved(t *testing.T, fill func(*File)) *File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.h5")
	f, err := Create(path)
	must(t, err)
	fill(f)
	must(t, f.Close())
	f, err = Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func TestAttributesAndTextSurvive(t *testing.T) {
	want := map[string]any{"n": int64(-3), "x": 0.5, "yes": true, "name": "Zoë 王", "empty": "",
		"list": []float64{1, 2}, "words": []string{"a", ""}, "flags": []bool{true, false}, "none": []string{}}
	f := saved(t, func(f *File) {
		for name, value := range want {
			must(t, f.SetAttr(name, value))
		}
		must(t, f.Write("header", "<a>é</a>"))
	})
	got, err := f.Attrs()
	must(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("attributes = %v, want %v", got, want)
	}
	if text, err := f.ReadString("header"); text != "<a>é</a>" {
		t.Errorf("header = %q, %v", text, err)
	}
}

func TestPartsAreChecked(t *testing.T) {
	f := saved(t, func(f *File) {
		d, err := f.CreateDataset("k", complex64(0), 2, 3)
		must(t, err)
		must(t, d.Write([]complex64{4, 5i, 6}, 1))
		must(t, d.Write([]complex64{1, 2, 3}, 0))
		must(t, f.Write("mask", []bool{true, false}))
	})
	d, err := f.Dataset("k")
	must(t, err)
	row := make([]complex64, 3)
	must(t, d.Read(row, 1))
	if !slices.Equal(row, []complex64{4, 5i, 6}) {
		t.Errorf("row 1 = %v", row)
	}
	for name, err := range map[string]error{
		"short buffer": d.Read(row[:2], 1), "index": d.Read(row, 2), "real": d.Read(make([]float32, 3), 0),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	if mask, _, err := ReadAll[float64](f, "mask", 2); !slices.Equal(mask, []float64{1, 0}) {
		t.Errorf("mask = %v, %v", mask, err)
	}
	if _, _, err := ReadAll[float64](f, "mask", 1); err == nil {
		t.Error("the limit was ignored")
	}
}

func TestRecordsAreReadByName(t *testing.T) {
	type record struct {
		ID   uint16     `hdf5:"id"`
		At   [2]float32 `hdf5:"at"`
		Data Floats     `hdf5:"data"`
	}
	data := NewFloats([]float32{1, 2, 3})
	defer data.Free()
	f := saved(t, func(f *File) { must(t, f.Write("r", []record{{ID: 7}, {8, [2]float32{1, 2}, data}, {ID: 9}})) })
	d, err := f.Dataset("r")
	must(t, err)
	got := make([]struct {
		Data Floats `hdf5:"data"`
		ID   int    `hdf5:"id"`
	}, 2)
	must(t, d.ReadRecords(got, []int{1, 2}))
	defer got[0].Data.Free()
	if got[0].ID != 8 || got[1].ID != 9 || !slices.Equal(got[0].Data.Values(), data.Values()) {
		t.Errorf("records = %v", got)
	}
	other := make([]struct {
		X int `hdf5:"x"`
	}, 1)
	if d.ReadRecords(other, []int{0}) == nil {
		t.Error("a missing member read as zero")
	}
}

func TestOpenNamesTheCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.h5")
	if _, err := Open(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	must(t, os.WriteFile(path, []byte("text"), 0o600))
	if _, err := Open(path); !errors.Is(err, ErrNotHDF5) {
		t.Errorf("text file: %v", err)
	}
}

// A limit on the file's size stands for a disk that fills at any point, closing included.
func TestFullDiskIsACleanError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.h5")
	save := func() error {
		f, err := Create(path)
		if err != nil {
			return err
		}
		return errors.Join(f.Write("big", make([]float32, 20000)), f.Write("small", make([]float32, 999)),
			f.Write("text", "header"), f.SetAttr("name", "value"), f.Close())
	}
	must(t, save())
	whole, err := os.Stat(path)
	must(t, err)
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	before, _ := os.ReadDir("/proc/self/fd")
	for room := int64(0); room < whole.Size(); room += 997 {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(room), Max: usual.Max}))
		err := save()
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		if !errors.Is(err, syscall.EFBIG) {
			t.Fatalf("with room for %d bytes: %v", room, err)
		}
		must(t, save())
	}
	if after, _ := os.ReadDir("/proc/self/fd"); len(after) > len(before) {
		t.Errorf("%d descriptors leaked", len(after)-len(before))
	}
}
