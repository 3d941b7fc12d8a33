package hdf5

// #include <hdf5.h>
import "C"

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	gonum "gonum.org/v1/hdf5"
)

var (
	// ErrNotHDF5 is the error for a file of another format.
	ErrNotHDF5 = errors.New("not an HDF5 file")
	// ErrExternal is the error for data that a file keeps in other files.
	ErrExternal = errors.New("it points to data in another file, which is never followed; save a self-contained copy")
)

// File is an open HDF5 file. Names within it are paths such as "dataset/xml".
type File struct {
	file     *gonum.File
	datasets map[*Dataset]bool
}

// Open opens a file for reading.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if failure := (*fs.PathError)(nil); errors.As(err, &failure) {
		return nil, failure.Err
	}
	if !info.Mode().IsRegular() { // opening a pipe would block
		return nil, ErrNotHDF5
	}
	f := &File{datasets: map[*Dataset]bool{}}
	err = call(func() (err error) {
		if C.H5Fis_hdf5(cString(path)) == 0 {
			return ErrNotHDF5
		}
		if f.file, err = gonum.OpenFile(path, gonum.F_ACC_RDONLY); err != nil {
			return lastError()
		}
		// The metadata cache would grow to 32 MB, which takes five times that in memory.
		cache := C.H5AC_cache_config_t{version: C.H5AC__CURR_CACHE_CONFIG_VERSION}
		C.H5Fget_mdc_config(C.hid_t(f.file.ID()), &cache)
		cache.max_size = max(cache.initial_size, cache.min_size)
		C.H5Fset_mdc_config(C.hid_t(f.file.ID()), &cache)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Create makes an empty file, replacing what was at path. It is complete once Close returns nil.
func Create(path string) (*File, error) {
	f := &File{datasets: map[*Dataset]bool{}}
	err := call(func() (err error) {
		f.file, err = gonum.CreateFile(path, gonum.F_ACC_TRUNC)
		return check(err)
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Close closes the file and its datasets. It may be called again.
func (f *File) Close() error {
	return call(func() (first error) {
		for d := range f.datasets {
			if err := d.close(); first == nil {
				first = err
			}
		}
		if err := check(f.file.Close()); first == nil {
			first = err
		}
		return first
	})
}

// Has reports whether the file has an entry of that name.
func (f *File) Has(name string) (found bool) {
	_ = call(func() error {
		found = f.file.LinkExists(name)
		return nil
	})
	return found
}

// Names lists the entries of the root group in alphabetical order.
func (f *File) Names() (names []string, err error) {
	err = call(func() error {
		count, err := f.file.NumObjects()
		if err != nil {
			return lastError()
		}
		for i := range count {
			name, err := f.file.ObjectNameByIndex(i)
			if err != nil {
				return lastError()
			}
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// CreateGroup makes a group.
func (f *File) CreateGroup(name string) error {
	return named(name, call(func() error {
		group, err := f.file.CreateGroup(name)
		if err != nil {
			return lastError()
		}
		return check(group.Close())
	}))
}

// named puts an entry's name before its error.
func named(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
