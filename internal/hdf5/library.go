// Package hdf5 is a safe wrapper around gonum.org/v1/hdf5.
//
// Any goroutine may call it; the calls run one at a time. Buffers are checked against the data's
// shape, values are converted from whatever type the file holds, and errors carry libhdf5's text.
// A file can never make it read another: external links, external storage, virtual datasets and
// filter plugins are refused. Errors do not name the file, which is left to the caller.
//
// libhdf5 can crash or hang on a damaged file, so read users' files through package reader.
package hdf5

/*
#cgo LDFLAGS: -lhdf5
#cgo linux,amd64 CFLAGS: -I/usr/lib/x86_64-linux-gnu/hdf5/serial/include
#cgo linux,amd64 LDFLAGS: -L/usr/lib/x86_64-linux-gnu/hdf5/serial
#cgo linux,arm64 CFLAGS: -I/usr/lib/aarch64-linux-gnu/hdf5/serial/include
#cgo linux,arm64 LDFLAGS: -L/usr/lib/aarch64-linux-gnu/hdf5/serial
#include <stdio.h>
#include <stdlib.h>
#include <hdf5.h>

// Network folders often cannot lock. libhdf5 reads this variable when gonum's init starts it.
__attribute__((constructor)) static void never_lock(void) { setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1); }

enum { CAUSE_SIZE = 8192 };

static herr_t keep_first(unsigned n, const H5E_error2_t *e, void *text) {
	if (n == 0 && e->desc) snprintf(text, CAUSE_SIZE, "%s", e->desc);
	return 0;
}

static void innermost_error(char *text) { H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, text); }
*/
import "C"

import (
	"errors"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	gonum "gonum.org/v1/hdf5"
)

var library sync.Mutex

func init() {
	if C.H5Lunregister(C.H5L_TYPE_EXTERNAL) < 0 || C.H5PLset_loading_state(0) < 0 {
		panic("hdf5: cannot turn off external links and plugins")
	}
}

// call runs f alone and on one thread, because libhdf5 keeps its errors per thread.
func call(f func() error) error {
	library.Lock()
	defer library.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := gonum.DisplayErrors(false); err != nil {
		return err
	}
	return f()
}

var errnoPattern = regexp.MustCompile(`errno = (\d+), error message`)

// lastError is the cause of the library call that just failed; the next call forgets it.
// A failure of the operating system comes back as its syscall.Errno.
func lastError() error {
	var buffer [C.CAUSE_SIZE]C.char
	C.innermost_error(&buffer[0])
	text := C.GoString(&buffer[0])
	if match := errnoPattern.FindStringSubmatch(text); match != nil {
		if number, _ := strconv.Atoi(match[1]); number != 0 {
			return syscall.Errno(number)
		}
	}
	switch {
	case strings.Contains(text, "link class"):
		return ErrExternal
	case strings.HasPrefix(text, "truncated file"):
		return errors.New("the file is truncated; copy it again")
	}
	return errors.New("damaged HDF5 data (" + strings.Join(strings.Fields(text), " ") + "); copy the file again")
}

// check replaces an error of gonum's, which holds only a code, by its cause.
func check(err error) error {
	if err != nil {
		return lastError()
	}
	return nil
}

// status turns the result of a C call into an error.
func status(code C.herr_t) error {
	if code < 0 {
		return lastError()
	}
	return nil
}

// cString returns text as a C string in Go's memory.
func cString(text string) *C.char {
	chars := make([]C.char, len(text)+1)
	for i := range len(text) {
		chars[i] = C.char(text[i])
	}
	return &chars[0]
}

// release drops an identifier whose closing writes nothing, and so cannot fail.
func release[ID C.hid_t | int64](id ID) { C.H5Idec_ref(C.hid_t(id)) }
