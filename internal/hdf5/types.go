package hdf5

/*
#include <stdlib.h>
#include <hdf5.h>
*/
import "C"

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

// Floats is a variable-length member of a record. It lives outside Go's heap: call Free.
type Floats struct {
	n uintptr
	p *float32
}

// NewFloats returns a copy of values to be written.
func NewFloats(values []float32) Floats {
	f := Floats{uintptr(len(values)), (*float32)(C.malloc(C.size_t(4 * len(values))))}
	copy(f.Values(), values)
	return f
}

// Values returns the numbers, which last until Free.
func (f Floats) Values() []float32 { return unsafe.Slice(f.p, f.n) }

// Free releases the numbers.
func (f Floats) Free() { C.free(unsafe.Pointer(f.p)) }

// noType stands for the stored type of data that are yet to be written.
const noType C.hid_t = -1

// memoryType describes Go's type t to libhdf5, which converts between it and the stored type.
// The caller releases it. Members are checked by name, as libhdf5 reads a missing one as zero.
func memoryType(t reflect.Type, stored C.hid_t) (C.hid_t, error) {
	if t == reflect.TypeFor[Floats]() {
		return C.H5Tvlen_create(C.H5T_NATIVE_FLOAT_g), expect(stored, "a list of numbers", C.H5T_VLEN)
	}
	switch t.Kind() {
	case reflect.Complex64:
		return complexType(stored)
	case reflect.Struct:
		return recordType(t, stored)
	case reflect.Array:
		element, err := memoryType(t.Elem(), noType)
		defer release(element)
		length := C.hsize_t(t.Len())
		return C.H5Tarray_create2(element, 1, &length), err
	case reflect.Bool: // as h5py writes it
		id := C.H5Tenum_create(C.H5T_NATIVE_INT8_g)
		for value, name := range []string{"FALSE", "TRUE"} {
			number := int8(value)
			C.H5Tenum_insert(id, cString(name), unsafe.Pointer(&number))
		}
		return id, nil
	case reflect.String:
		return stringType(stored), expect(stored, "text", C.H5T_STRING)
	}
	native, ok := map[reflect.Kind]C.hid_t{
		reflect.Uint8: C.H5T_NATIVE_UINT8_g, reflect.Uint16: C.H5T_NATIVE_UINT16_g,
		reflect.Uint32: C.H5T_NATIVE_UINT32_g, reflect.Uint64: C.H5T_NATIVE_UINT64_g,
		reflect.Int32: C.H5T_NATIVE_INT32_g, reflect.Int64: C.H5T_NATIVE_INT64_g, reflect.Int: C.H5T_NATIVE_LONG_g,
		reflect.Float32: C.H5T_NATIVE_FLOAT_g, reflect.Float64: C.H5T_NATIVE_DOUBLE_g,
	}[t.Kind()]
	if !ok {
		return noType, fmt.Errorf("values of type %v cannot be stored", t)
	}
	return C.H5Tcopy(native), expect(stored, "real numbers", C.H5T_INTEGER, C.H5T_FLOAT, C.H5T_ENUM)
}

func expect(stored C.hid_t, what string, classes ...C.H5T_class_t) error {
	if stored != noType && !slices.Contains(classes, C.H5Tget_class(stored)) {
		return errors.New("it does not hold " + what)
	}
	return nil
}

// stringType is the stored type itself, which needs no conversion, or else variable-length UTF-8.
func stringType(stored C.hid_t) C.hid_t {
	id := C.H5Tcopy(C.H5T_C_S1_g)
	C.H5Tset_size(id, C.H5T_VARIABLE)
	C.H5Tset_cset(id, C.H5T_CSET_UTF8)
	if stored == noType {
		return id
	}
	if C.H5Tis_variable_str(stored) > 0 {
		C.H5Tset_cset(id, C.H5Tget_cset(stored))
		return id
	}
	release(id)
	return C.H5Tcopy(stored)
}

// complexType is a pair of floats named as in the file, or {r, i} as h5py writes them.
func complexType(stored C.hid_t) (C.hid_t, error) {
	for _, names := range [][2]string{{"r", "i"}, {"real", "imag"}, {"re", "im"}} {
		for _, spell := range []func(string) string{strings.ToLower, strings.ToUpper} {
			re, im := cString(spell(names[0])), cString(spell(names[1]))
			if stored == noType || C.H5Tget_member_index(stored, re) >= 0 && C.H5Tget_member_index(stored, im) >= 0 {
				id := C.H5Tcreate(C.H5T_COMPOUND, 8)
				C.H5Tinsert(id, re, 0, C.H5T_NATIVE_FLOAT_g)
				C.H5Tinsert(id, im, 4, C.H5T_NATIVE_FLOAT_g)
				return id, expect(stored, "complex numbers", C.H5T_COMPOUND)
			}
		}
	}
	return noType, errors.New("it does not hold complex numbers; save them with members named r and i")
}

// recordType maps the fields of a struct that have a tag `hdf5:"name"` to members of those names.
func recordType(t reflect.Type, stored C.hid_t) (C.hid_t, error) {
	id := C.H5Tcreate(C.H5T_COMPOUND, C.size_t(t.Size()))
	if err := expect(stored, "records", C.H5T_COMPOUND); err != nil {
		return id, err
	}
	for field := range t.Fields() {
		name, ok := field.Tag.Lookup("hdf5")
		if !ok {
			continue
		}
		storedMember := noType
		if stored != noType {
			index := C.H5Tget_member_index(stored, cString(name))
			if index < 0 {
				return id, fmt.Errorf("its records have no member %q", name)
			}
			storedMember = C.H5Tget_member_type(stored, C.uint(index))
			defer release(storedMember)
		}
		member, err := memoryType(field.Type, storedMember)
		defer release(member)
		if err != nil {
			return id, named(name, err)
		}
		C.H5Tinsert(id, cString(name), C.size_t(field.Offset), member)
	}
	return id, nil
}
