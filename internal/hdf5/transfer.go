package hdf5

/*
#include <stdlib.h>
#include <hdf5.h>
*/
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	gonum "gonum.org/v1/hdf5"
)

// MaxText is the most bytes of text that one read returns.
const MaxText = 16 << 20

var errLongText = fmt.Errorf("its text is longer than the limit of %d MiB", MaxText>>20)

// transfer reads or writes a dataset or an attribute through a buffer of the given type.
type transfer func(memory C.hid_t, buffer unsafe.Pointer) C.herr_t

// read fills the slice dst from data of the stored type.
func read(dst reflect.Value, stored C.hid_t, from transfer) error {
	memory, err := memoryType(dst.Type().Elem(), stored)
	defer release(memory)
	if err != nil || dst.Len() == 0 {
		return err
	}
	if texts, ok := dst.Interface().([]string); ok {
		return readTexts(texts, memory, from)
	}
	return status(from(memory, dst.UnsafePointer()))
}

func readTexts(dst []string, memory C.hid_t, from transfer) error {
	if C.H5Tis_variable_str(memory) <= 0 {
		size := int(C.H5Tget_size(memory))
		if size <= 0 || size > MaxText/len(dst) {
			return errLongText
		}
		buffer := make([]byte, size*len(dst))
		err := status(from(memory, unsafe.Pointer(&buffer[0])))
		for i := range dst {
			text, _, _ := bytes.Cut(buffer[i*size:][:size], []byte{0})
			dst[i] = string(text)
		}
		return err
	}
	pointers := make([]*C.char, len(dst))
	if err := status(from(memory, unsafe.Pointer(&pointers[0]))); err != nil {
		return err
	}
	total := 0
	for i, p := range pointers {
		if total <= MaxText {
			dst[i] = C.GoString(p)
			total += len(dst[i])
		}
		C.H5free_memory(unsafe.Pointer(p))
	}
	if total > MaxText {
		return errLongText
	}
	return nil
}

// write stores the slice src.
func write(src reflect.Value, to transfer) error {
	memory, err := memoryType(src.Type().Elem(), noType)
	defer release(memory)
	if err != nil || src.Len() == 0 {
		return err
	}
	texts, ok := src.Interface().([]string)
	if !ok {
		return status(to(memory, src.UnsafePointer()))
	}
	pointers := make([]*C.char, len(texts))
	for i, text := range texts {
		pointers[i] = C.CString(strings.ReplaceAll(text, "\x00", "\uFFFD")) // a zero would end the text
		defer C.free(unsafe.Pointer(pointers[i]))
	}
	return status(to(memory, unsafe.Pointer(&pointers[0])))
}

// asSlice returns a slice as it is, with its length as its shape, and any other value as a slice
// of one with the empty shape of a scalar.
func asSlice(value any) (slice reflect.Value, shape []int) {
	v := reflect.ValueOf(value)
	if v.Kind() == reflect.Slice {
		return v, []int{v.Len()}
	}
	return reflect.Append(reflect.Zero(reflect.SliceOf(v.Type())), v), nil
}

// newSpace returns a dataspace of the given shape, which the caller releases.
func newSpace(shape ...int) (space *gonum.Dataspace, err error) {
	if len(shape) == 0 {
		space, err = gonum.CreateDataspace(gonum.S_SCALAR)
		return space, check(err)
	}
	dims := make([]uint, len(shape))
	for i, n := range shape {
		dims[i] = uint(n)
	}
	space, err = gonum.CreateSimpleDataspace(dims, nil)
	return space, check(err)
}

// shapeOf returns the shape of a dataspace, whose product is sure to fit an int, and releases it.
func shapeOf(space C.hid_t) ([]int, error) {
	if space < 0 {
		return nil, lastError()
	}
	defer release(space)
	if C.H5Sget_simple_extent_type(space) == C.H5S_NULL {
		return []int{0}, nil
	}
	var dims [C.H5S_MAX_RANK]C.hsize_t
	rank := C.H5Sget_simple_extent_dims(space, &dims[0], nil)
	if rank < 0 {
		return nil, lastError()
	}
	shape, total := make([]int, rank), 1.0
	for i := range shape {
		shape[i] = int(dims[i])
		total *= max(1, float64(dims[i]))
	}
	if total > 1<<56 {
		return nil, errors.New("its shape is impossibly large")
	}
	return shape, nil
}

func product(shape []int) int {
	n := 1
	for _, side := range shape {
		n *= side
	}
	return n
}
