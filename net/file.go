package net

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"unsafe"

	"github.com/nlpodyssey/safetensors"

	"snapmri/internal/pages"
)

// FormatVersion is the newest version of the model file that this package reads, and the one it writes.
const FormatVersion = 1

// maxFileSize keeps a wrong path from filling the memory.
const maxFileSize = 1 << 30

//go:embed builtin.safetensors
var builtin []byte

// Builtin returns the model that is part of the program.
func Builtin() (*Model, error) { return Parse(builtin) }

// Load reads a model file.
func Load(path string) (*Model, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileSize {
		return nil, fmt.Errorf("%s: too large for a model; use a file from snapmri train or calibrate", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Parse decodes the contents of a model file.
func Parse(data []byte) (*Model, error) {
	header, metadata, err := safetensors.ReadMetadata(data)
	if err != nil {
		return nil, fmt.Errorf("not a whole safetensors file (%.200q); use a model from snapmri train or calibrate", err.Error())
	}
	fields := metadata.Metadata()
	version, err := strconv.Atoi(fields["format_version"])
	if err != nil || version < 1 {
		return nil, errors.New("not a snapmri model; use one from snapmri train or calibrate")
	}
	if version > FormatVersion {
		return nil, fmt.Errorf("the model has format %d and this program reads up to %d; upgrade snapmri", version, FormatVersion)
	}
	m, err := decode(fields, metadata.Tensors(), data[8+header:])
	if err != nil {
		return nil, fmt.Errorf("the model is damaged: %w; restore it from a copy", err)
	}
	return m, nil
}

func decode(fields map[string]string, tensors map[string]*safetensors.TensorInfo, body []byte) (*Model, error) {
	m := new(Model)
	if err := json.Unmarshal([]byte(fields["description"]), &m.Description); err != nil {
		return nil, errors.New("its description cannot be read")
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	layers := m.Layers()
	if 4*layers.Len() != len(body) {
		return nil, errors.New("its size does not fit its architecture")
	}
	m.Values = pages.Make[float32](layers.Len())
	for _, l := range layers {
		t := tensors[l.Name]
		if t == nil || t.DType != safetensors.F32 || !slices.Equal(t.Shape, []uint64{uint64(l.Shape().W), uint64(l.Out)}) {
			return nil, fmt.Errorf("layer %s is missing or misshapen", l.Name)
		}
		copy(bytesOf(l.Of(m.Values)), body[t.DataOffsets[0]:t.DataOffsets[1]])
	}
	if digest(fields["description"], m.Values) != fields["sha256"] {
		return nil, errors.New("its checksum does not match")
	}
	return m, checkFinite(m.Values)
}

// Write encodes the model as safetensors: a matrix for each layer, with the bias as its last row.
func (m *Model) Write(w io.Writer) error {
	if err := errors.Join(m.check(), checkFinite(m.Values)); err != nil {
		return fmt.Errorf("the model is not usable: %w", err)
	}
	description, err := json.Marshal(m.Description)
	if err != nil {
		return err
	}
	tensors := map[string]safetensors.TensorView{}
	for _, l := range m.Layers() {
		shape := []uint64{uint64(l.Shape().W), uint64(l.Out)}
		if tensors[l.Name], err = safetensors.NewTensorView(safetensors.F32, shape, bytesOf(l.Of(m.Values))); err != nil {
			return err
		}
	}
	fields := map[string]string{"format_version": strconv.Itoa(FormatVersion), "description": string(description), "sha256": m.Hash()}
	return safetensors.SerializeToWriter(tensors, fields, w)
}

func (d Description) check() error {
	a := d.Architecture
	outside := func(width int) bool { return width < 1 || width > 512 }
	if a.Stages < 1 || a.Stages > 64 || len(a.Widths) < 2 || len(a.Widths) > 6 || len(a.HeadWidths) != len(a.Widths)-1 ||
		slices.ContainsFunc(slices.Concat(a.Widths, a.HeadWidths, []int{a.Hints}), outside) {
		return errors.New("its architecture is out of range")
	}
	last := 0.0
	for _, c := range d.Calibration {
		if !(c.Accel > last && c.Accel < 1e4 && c.Scale > 0 && c.Scale < 1e4) {
			return errors.New("its calibration is out of range")
		}
		last = c.Accel
	}
	return nil
}

func checkFinite(values []float32) error {
	for _, v := range values {
		if !(math.Abs(float64(v)) <= math.MaxFloat32) {
			return errors.New("some weights are not finite")
		}
	}
	return nil
}

// bytesOf returns the memory of values, which is little-endian on every supported processor.
func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}
