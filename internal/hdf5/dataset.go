package hdf5

// #include <hdf5.h>
import "C"

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	gonum "gonum.org/v1/hdf5"
)

// Dataset is an array in a file, open until the file is closed.
//
// Its values move through flat slices of float32, float64, complex64, int, int32, int64, unsigned
// integers, string, or structs whose fields carry a tag `hdf5:"member"`. bool can be written, as
// h5py does, and is read as a number.
type Dataset struct {
	// Shape is empty for a scalar.
	Shape []int
	name  string
	id    C.hid_t
	file  *File
}

// Dataset opens a dataset.
func (f *File) Dataset(name string) (*Dataset, error) {
	d := &Dataset{name: name, file: f}
	err := call(func() error {
		if !f.file.LinkExists(name) {
			return errors.New("the dataset is missing")
		}
		dataset, err := f.file.OpenDataset(name)
		if err != nil {
			return lastError()
		}
		d.id, f.datasets[d] = C.hid_t(dataset.ID()), true
		if err := d.checkStorage(); err != nil { // first: a virtual dataset opens its sources to learn its shape
			return err
		}
		if d.Shape, err = shapeOf(C.H5Dget_space(d.id)); err != nil {
			return err
		}
		return d.cacheChunks()
	})
	if err != nil {
		return nil, named(name, err)
	}
	return d, nil
}

func (d *Dataset) checkStorage() error {
	properties := C.H5Dget_create_plist(d.id)
	if properties < 0 {
		return lastError()
	}
	defer release(properties)
	if C.H5Pget_layout(properties) == C.H5D_VIRTUAL || C.H5Pget_external_count(properties) != 0 {
		return ErrExternal
	}
	for i := range C.H5Pget_nfilters(properties) {
		var name [64]C.char
		filter := C.H5Pget_filter2(properties, C.uint(i), nil, nil, nil, C.size_t(len(name)), &name[0], nil)
		if C.H5Zfilter_avail(filter) <= 0 {
			return fmt.Errorf("its compression (filter %d, %q) cannot be read; save it uncompressed or with gzip",
				filter, C.GoString(&name[0]))
		}
	}
	return nil
}

// cacheChunks reopens a compressed dataset whose chunks span several leading indices, with room for
// one layer of them. Reading index after index would otherwise inflate each chunk every time.
func (d *Dataset) cacheChunks() error {
	const mostBytes, slots = 256 << 20, 100003
	properties, stored := C.H5Dget_create_plist(d.id), C.H5Dget_type(d.id)
	defer release(properties)
	defer release(stored)
	var chunk [C.H5S_MAX_RANK]C.hsize_t
	if len(d.Shape) < 2 || C.H5Pget_nfilters(properties) < 1 || C.H5Pget_chunk(properties, C.H5S_MAX_RANK, &chunk[0]) < 0 || chunk[0] < 2 {
		return nil
	}
	layer := float64(chunk[0]) * float64(C.H5Tget_size(stored))
	for axis := 1; axis < len(d.Shape); axis++ {
		layer *= float64(d.Shape[axis]) + float64(chunk[axis]) - 1
	}
	access := C.H5Pcreate(C.H5P_CLS_DATASET_ACCESS_ID_g)
	defer release(access)
	C.H5Pset_chunk_cache(access, slots, C.size_t(min(layer, mostBytes)), 0)
	release(d.id)
	if d.id = C.H5Dopen2(C.hid_t(d.file.file.ID()), cString(d.name), access); d.id < 0 {
		return lastError()
	}
	return nil
}

// CreateDataset makes a dataset of values with the type of element, such as float32(0).
// Nothing is filled in, so write all of it.
func (f *File) CreateDataset(name string, element any, shape ...int) (*Dataset, error) {
	d := &Dataset{Shape: shape, name: name, file: f}
	err := call(func() error {
		stored, err := memoryType(reflect.TypeOf(element), noType)
		defer release(stored)
		if err != nil {
			return err
		}
		space, err := newSpace(shape...)
		if err != nil {
			return err
		}
		defer release(space.ID())
		properties := C.H5Pcreate(C.H5P_CLS_DATASET_CREATE_ID_g)
		defer release(properties)
		C.H5Pset_obj_track_times(properties, false) // equal data give equal files
		d.id = C.H5Dcreate2(C.hid_t(f.file.ID()), cString(name), stored, C.hid_t(space.ID()), C.H5P_DEFAULT, properties, C.H5P_DEFAULT)
		if d.id < 0 {
			return lastError()
		}
		f.datasets[d] = true
		return nil
	})
	if err != nil {
		return nil, named(name, err)
	}
	return d, nil
}

// Write stores a whole dataset. value is a scalar, such as a string, or a slice, whose shape is
// its length unless one is given.
func (f *File) Write(name string, value any, shape ...int) error {
	src, natural := asSlice(value)
	if shape == nil {
		shape = natural
	}
	d, err := f.CreateDataset(name, reflect.Zero(src.Type().Elem()).Interface(), shape...)
	if err != nil {
		return err
	}
	return d.Write(src.Interface())
}

// ReadAll returns a whole dataset and its shape, unless it has more than limit values.
func ReadAll[T any](f *File, name string, limit int) (values []T, shape []int, err error) {
	d, err := f.Dataset(name)
	if err != nil {
		return nil, nil, err
	}
	if product(d.Shape) > limit {
		return nil, nil, fmt.Errorf("%s: its shape is %v, and at most %d values were expected", name, d.Shape, limit)
	}
	values = make([]T, product(d.Shape))
	return values, d.Shape, d.Read(values)
}

// ReadString returns a dataset that holds one string, of fixed or variable length.
func (f *File) ReadString(name string) (string, error) {
	texts, _, err := ReadAll[string](f, name, 1)
	if err != nil || len(texts) == 0 {
		return "", err
	}
	return texts[0], nil
}

// Read fills the slice dst with the part of the dataset whose leading indices are at: with shape
// (n, h, w), Read(dst, i) reads the h*w values of image i, and Read(dst) reads everything.
func (d *Dataset) Read(dst any, at ...int) error {
	return d.move(dst, d.read, func(space *gonum.Dataspace, n int) error { return d.selectPart(space, n, at) })
}

// Write stores the slice src in the part that Read would read.
func (d *Dataset) Write(src any, at ...int) error {
	return d.move(src, d.write, func(space *gonum.Dataspace, n int) error { return d.selectPart(space, n, at) })
}

// ReadRecords fills the slice dst with the elements at the given indices of a one-dimensional dataset.
func (d *Dataset) ReadRecords(dst any, indices []int) error {
	return d.move(dst, d.read, func(space *gonum.Dataspace, n int) error {
		if len(d.Shape) != 1 || n != len(indices) || n == 0 {
			return fmt.Errorf("cannot read %d records from shape %v", n, d.Shape)
		}
		points := make([]C.hsize_t, n)
		for i, index := range indices {
			points[i] = C.hsize_t(index)
		}
		return status(C.H5Sselect_elements(C.hid_t(space.ID()), C.H5S_SELECT_SET, C.size_t(n), &points[0]))
	})
}

func (d *Dataset) selectPart(space *gonum.Dataspace, n int, at []int) error {
	if len(at) > len(d.Shape) || n != product(d.Shape[len(at):]) {
		return fmt.Errorf("%d values at %v do not fit shape %v", n, at, d.Shape)
	}
	if len(at) == 0 {
		return nil
	}
	start, count := make([]uint, len(d.Shape)), make([]uint, len(d.Shape))
	for axis, side := range d.Shape {
		count[axis] = uint(side)
		if axis < len(at) {
			if at[axis] < 0 || at[axis] >= side {
				return fmt.Errorf("index %v is outside shape %v", at, d.Shape)
			}
			start[axis], count[axis] = uint(at[axis]), 1
		}
	}
	return check(space.SelectHyperslab(start, nil, count, nil))
}

// move reads or writes the values of a slice, in the part of the dataset that choose selects.
func (d *Dataset) move(slice any, direction func(values reflect.Value, memory, stored C.hid_t) error,
	choose func(space *gonum.Dataspace, n int) error) error {
	values := reflect.ValueOf(slice)
	return named(d.name, call(func() error {
		if !d.file.datasets[d] {
			return errors.New("the file is closed")
		}
		stored, err := newSpace(d.Shape...)
		if err != nil {
			return err
		}
		defer release(stored.ID())
		if err := choose(stored, values.Len()); err != nil {
			return err
		}
		// libhdf5 maps chunks element by element unless both sides have the same trailing shape.
		shape := d.Shape
		for len(shape) > 0 && product(shape) != values.Len() {
			shape = shape[1:]
		}
		if product(shape) != values.Len() {
			shape = []int{values.Len()}
		}
		memory, err := newSpace(shape...)
		if err != nil {
			return err
		}
		defer release(memory.ID())
		return direction(values, C.hid_t(memory.ID()), C.hid_t(stored.ID()))
	}))
}

func (d *Dataset) read(dst reflect.Value, memorySpace, storedSpace C.hid_t) error {
	stored := C.H5Dget_type(d.id)
	if stored < 0 {
		return lastError()
	}
	defer release(stored)
	return read(dst, stored, func(memory C.hid_t, buffer unsafe.Pointer) C.herr_t {
		return C.H5Dread(d.id, memory, memorySpace, storedSpace, C.H5P_DEFAULT, buffer)
	})
}

func (d *Dataset) write(src reflect.Value, memorySpace, storedSpace C.hid_t) error {
	return write(src, func(memory C.hid_t, buffer unsafe.Pointer) C.herr_t {
		return C.H5Dwrite(d.id, memory, memorySpace, storedSpace, C.H5P_DEFAULT, buffer)
	})
}

func (d *Dataset) close() error {
	delete(d.file.datasets, d)
	return named(d.name, status(C.H5Dclose(d.id)))
}
