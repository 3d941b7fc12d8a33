package net

import (
	"bytes"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
)

const storedModel = "../testdata/model-v1.safetensors"

func stored(t testing.TB) []byte {
	data, err := os.ReadFile(storedModel)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFormat1Opens(t *testing.T) {
	m, err := Load(storedModel)
	if err != nil {
		t.Fatal(err)
	}
	want := Description{
		Architecture: Architecture{Stages: 2, Widths: []int{4, 8}, HeadWidths: []int{4}, Hints: 7},
		Steps:        12, Calibration: []Calibration{{4, 1.25}, {8, 1.5}}, Seen: []string{"0123456789abcdef"},
	}
	if !reflect.DeepEqual(m.Description, want) || m.Hash() != "911523045a39ad7ca905cef32b37dccf2e6be49dcc95fab68d9e119136687b30" {
		t.Errorf("got %+v with the hash %s", m.Description, m.Hash())
	}
	for accel, want := range map[float64]float64{2: 1.25, 4: 1.25, math.Sqrt(32): 1.375, 8: 1.5, 12: 1.5} {
		if got := m.Scale(accel); math.Abs(got-want) > 1e-12 {
			t.Errorf("the scale at x%g is %g, want %g", accel, got, want)
		}
	}
}

func TestBuiltinSurvivesARoundTrip(t *testing.T) {
	m, err := Builtin()
	if err != nil {
		t.Fatal(err)
	}
	if len(builtin) > 12e6 || m.Run != nil {
		t.Errorf("the built-in model has %d bytes and the run %v; want a finished one of at most 12 MB", len(builtin), m.Run)
	}
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		t.Fatal(err)
	}
	if again, err := Parse(file.Bytes()); err != nil || !reflect.DeepEqual(again, m) {
		t.Errorf("the model changed: %v", err)
	}
	if m.Values[5] = float32(math.NaN()); m.Write(&file) == nil {
		t.Error("a model with a NaN was written")
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	data := stored(t)
	replace := func(from, to string) []byte { return bytes.Replace(data, []byte(from), []byte(to), 1) }
	flipped := bytes.Clone(data)
	flipped[len(flipped)-9] ^= 1
	for cause, files := range map[string][][]byte{
		"not a whole safetensors": {nil, data[:100], data[:len(data)-4], []byte("hello, this is text")},
		"upgrade snapmri":         {replace(`"format_version":"1"`, `"format_version":"2"`)},
		"not a snapmri model":     {replace("format_version", "format_vers1on")},
		"checksum":                {flipped, replace("1.25", "1.26")},
		"architecture":            {replace(`stages\":2`, `stages\":3`), replace(`stages\":2`, `stages\":0`)},
		"missing":                 {replace("head.clock", "head.clack")},
	} {
		for i, file := range files {
			if _, err := Parse(file); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("file %d gave %v, want %q", i, err, cause)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	data := stored(f)
	want, err := Parse(data)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint16(0), []byte{0xff})
	f.Add(uint16(300), []byte("[9,"))
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		damaged := bytes.Clone(data)
		copy(damaged[int(at)%8192:], patch) // mostly the header
		if m, err := Parse(damaged); err == nil && !reflect.DeepEqual(m, want) {
			t.Error("a damaged file gave another model")
		}
	})
}
