// Package reader reads users' HDF5 files in child processes, so that a file which crashes or hangs
// libhdf5 costs nothing but itself, and so that reads run in parallel.
//
// A child is this program started again: call Serve first in main, and in TestMain. Children are
// reused from file to file, have their memory capped, and end when their parent does.
// Errors do not name the file, which is left to the caller.
package reader

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"unsafe"

	"snapmri/ismrmrd"
)

// Request is a function of a file that runs in a child. In and Out travel by encoding/gob.
type Request[In, Out any] struct{ name string }

// Register makes a request of do. Call it when a package variable is initialised, so that parent
// and child both know the name.
func Register[In, Out any](name string, do func(path string, in In) (Out, error)) Request[In, Out] {
	handlers[name] = func(path string, decoder *gob.Decoder) (func() (any, error), error) {
		var in In
		err := decoder.Decode(&in)
		return func() (any, error) {
			out, err := do(path, in)
			return &out, err
		}, err
	}
	return Request[In, Out]{name}
}

// Do runs the request on the file at path. It may be called concurrently.
func (r Request[In, Out]) Do(ctx context.Context, path string, in In) (out Out, err error) {
	c, err := acquire()
	if err != nil {
		return out, err
	}
	defer c.release()
	err = r.on(ctx, c, path, in, &out)
	return out, err
}

func (r Request[In, Out]) on(ctx context.Context, c *child, path string, in In, out *Out) error {
	return c.call(ctx, r.name, path, &in, out)
}

// handlers decode a request's input and return the work to do.
var handlers = map[string]func(path string, decoder *gob.Decoder) (func() (any, error), error){}

// question comes before a request's input.
type question struct{ Name, Path string }

// answer comes before a request's output, or instead of it when Error is set.
type answer struct {
	Error string
	// Is lists the indices in sentinels of the errors that the failure wraps.
	Is []int
}

// trailer is an output that is followed by raw bytes, which gob would copy several times.
type trailer interface {
	send(pipe *os.File) error
	receive(r io.Reader) error
}

// sentinels are the errors that errors.Is finds on both sides.
var sentinels = []error{ismrmrd.ErrNotHDF5, ismrmrd.ErrResult, ismrmrd.ErrNotScan, fs.ErrNotExist, fs.ErrPermission}

func answerFor(err error) (a answer) {
	if err != nil {
		a.Error = err.Error()
		for i, sentinel := range sentinels {
			if errors.Is(err, sentinel) {
				a.Is = append(a.Is, i)
			}
		}
	}
	return a
}

// childError is an error that a request returned.
type childError struct{ answer answer }

func (e childError) Error() string { return e.answer.Error }

func (e childError) Unwrap() (wrapped []error) {
	for _, i := range e.answer.Is {
		wrapped = append(wrapped, sentinels[i])
	}
	return wrapped
}

// Array is a request's whole output that travels as raw bytes, many times faster than gob sends numbers.
type Array[T float32 | complex64] []T

// GobEncode encodes the length alone: the values follow as a trailer.
func (a Array[T]) GobEncode() ([]byte, error) { return strconv.AppendInt(nil, int64(len(a)), 10), nil }

// GobDecode makes room for the values.
func (a *Array[T]) GobDecode(data []byte) error {
	length, err := strconv.ParseUint(string(data), 10, 28)
	if err == nil {
		*a = make([]T, length)
	}
	return err
}

func (a Array[T]) send(pipe *os.File) error { return lend(pipe, a.bytes()) }

func (a Array[T]) receive(r io.Reader) error {
	_, err := io.ReadFull(r, a.bytes())
	return err
}

func (a Array[T]) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(a))), len(a)*int(unsafe.Sizeof(T(0))))
}
