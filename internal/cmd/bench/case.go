package main

import (
	"encoding/binary"
	"encoding/json"
	"os"

	"github.com/nlpodyssey/safetensors"

	"snapmri/device"
	"snapmri/sense"
)

// twinCase is the inputs of a job and our outputs, as scripts/twin/case.py reads them.
type twinCase map[string]*array

// array is a batch of images.
type array struct {
	each   []int // the shape of one
	values []float32
}

// add appends images of the given shape to the named array.
func (c twinCase) add(name string, values []float32, each ...int) {
	if c[name] == nil {
		c[name] = &array{each: each}
	}
	c[name].values = append(c[name].values, values...)
}

func (c twinCase) addTensor(name string, d device.Device, t device.Tensor) {
	c.add(name, device.Read(d, t), t.H, t.W, t.C)
}

// write stores the case with its scans, which are strips of one slice.
func (c twinCase) write(path string, scans []sense.Scan) error {
	for _, s := range scans {
		c.add("maps", device.Floats(s.Maps), s.Rows, device.Sets, s.Coils, s.Cols, 2)
		c.add("samples", device.Floats(s.Samples), s.Rows, s.Coils, len(s.Lines), 2)
		c.add("weight", s.Weight, s.Rows, s.Cols, 1)
	}
	s := scans[0]
	sampling, err := json.Marshal(map[string]any{"lines": s.Lines, "thermal": s.Thermal, "centre": s.Centre, "padding": s.Padding})
	if err != nil {
		return err
	}
	views := map[string]safetensors.TensorView{}
	for name, a := range c {
		shape := []uint64{uint64(len(a.values))}
		for _, n := range a.each {
			shape[0] /= uint64(n)
			shape = append(shape, uint64(n))
		}
		data, err := binary.Append(nil, binary.LittleEndian, a.values)
		if err != nil {
			return err
		}
		if views[name], err = safetensors.NewTensorView(safetensors.F32, shape, data); err != nil {
			return err
		}
	}
	return create(path, os.O_TRUNC, func(f *os.File) error {
		return safetensors.SerializeToWriter(views, map[string]string{"sampling": string(sampling)}, f)
	})
}

// recorder is a device that adds the source's random numbers to a case, so that the twin can use the same.
type recorder struct {
	device.Device
	to twinCase
}

func (r recorder) Random(dst device.Tensor, key uint64, first uint32) {
	r.Device.Random(dst, key, first)
	switch {
	case dst.C == device.Channels:
		r.to.addTensor("prior", r.Device, dst)
	case dst.C > device.Channels:
		r.to.addTensor("noise", r.Device, dst)
	}
}
