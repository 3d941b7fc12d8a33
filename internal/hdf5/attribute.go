package hdf5

// #include <hdf5.h>
import "C"

import (
	"errors"
	"reflect"
	"unsafe"
)

// SetAttr gives the file a new attribute: a number, a bool, a string, or a slice of them.
func (f *File) SetAttr(name string, value any) error {
	src, shape := asSlice(value)
	return named(name, call(func() error {
		stored, err := memoryType(src.Type().Elem(), noType)
		defer release(stored)
		if err != nil {
			return err
		}
		space, err := newSpace(shape...)
		if err != nil {
			return err
		}
		defer release(space.ID())
		id := C.H5Acreate2(C.hid_t(f.file.ID()), cString(name), stored, C.hid_t(space.ID()), C.H5P_DEFAULT, C.H5P_DEFAULT)
		if id < 0 {
			return lastError()
		}
		defer release(id)
		return write(src, func(memory C.hid_t, buffer unsafe.Pointer) C.herr_t { return C.H5Awrite(id, memory, buffer) })
	}))
}

// Attrs returns the file's attributes. A scalar is an int64, a float64, a bool or a string, and an
// array is a flat slice of one of these. Attributes of other types are left out.
func (f *File) Attrs() (map[string]any, error) {
	attrs := map[string]any{}
	err := call(func() error {
		root := C.H5Gopen2(C.hid_t(f.file.ID()), cString("/"), C.H5P_DEFAULT)
		if root < 0 {
			return lastError()
		}
		defer release(root)
		count := C.H5Aget_num_attrs(root)
		if count < 0 {
			return lastError()
		}
		for i := range count {
			id := C.H5Aopen_by_idx(root, cString("."), C.H5_INDEX_NAME, C.H5_ITER_INC, C.hsize_t(i), C.H5P_DEFAULT, C.H5P_DEFAULT)
			if id < 0 {
				return lastError()
			}
			var name [256]C.char
			C.H5Aget_name(id, C.size_t(len(name)), &name[0])
			value, err := attributeValue(id)
			release(id)
			if err != nil {
				return err
			}
			if value != nil {
				attrs[C.GoString(&name[0])] = value
			}
		}
		return nil
	})
	return attrs, named("attributes", err)
}

func attributeValue(id C.hid_t) (any, error) {
	shape, err := shapeOf(C.H5Aget_space(id))
	if err != nil {
		return nil, err
	}
	n := product(shape)
	if n > MaxText/8 {
		return nil, errors.New("one is too large")
	}
	stored := C.H5Aget_type(id)
	defer release(stored)
	var values any
	class := C.H5Tget_class(stored)
	switch class {
	case C.H5T_INTEGER, C.H5T_ENUM:
		values = make([]int64, n)
	case C.H5T_FLOAT:
		values = make([]float64, n)
	case C.H5T_STRING:
		values = make([]string, n)
	default:
		return nil, nil
	}
	err = read(reflect.ValueOf(values), stored, func(memory C.hid_t, buffer unsafe.Pointer) C.herr_t {
		return C.H5Aread(id, memory, buffer)
	})
	if class == C.H5T_ENUM {
		flags := make([]bool, n)
		for i, number := range values.([]int64) {
			flags[i] = number != 0
		}
		values = flags
	}
	if len(shape) == 0 {
		values = reflect.ValueOf(values).Index(0).Interface()
	}
	return values, err
}
