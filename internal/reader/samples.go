package reader

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"snapmri/internal/pages"
	"snapmri/ismrmrd"
)

// sliceReply is a slice whose samples follow it as raw bytes.
type sliceReply struct {
	Slice ismrmrd.Slice
	// samples are the child's arrays, and buffer is memory that the parent offers for the k-space.
	samples [][]complex64
	buffer  []complex64
}

// arrays points to the sample arrays of s.
func arrays(s *ismrmrd.Slice) []*[]complex64 {
	if s.Reference != nil {
		return []*[]complex64{&s.KSpace, &s.Reference.KSpace}
	}
	return []*[]complex64{&s.KSpace}
}

func detach(s *ismrmrd.Slice) (r sliceReply) {
	for _, array := range arrays(s) {
		r.samples, *array = append(r.samples, *array), nil
	}
	r.Slice = *s
	return r
}

func (r *sliceReply) send(pipe *os.File) error {
	for _, samples := range r.samples {
		if err := lend(pipe, Array[complex64](samples).bytes()); err != nil {
			return err
		}
	}
	return nil
}

func (r *sliceReply) receive(from io.Reader) error {
	size := r.Slice.Coils * r.Slice.Rows * r.Slice.Cols
	r.Slice.KSpace = r.buffer[:0]
	for _, array := range arrays(&r.Slice) {
		if cap(*array) < size {
			*array = pages.Make[complex64](size)
		}
		*array = (*array)[:size]
		if _, err := io.ReadFull(from, Array[complex64](*array).bytes()); err != nil {
			return err
		}
	}
	return nil
}

// lend writes data to a pipe by reference, which saves a copy. The data must stay as they are until the
// other end has read them, as the parent has when its next request comes.
func lend(pipe *os.File, data []byte) error {
	for len(data) > 0 {
		part := unix.Iovec{Base: &data[0]}
		part.SetLen(len(data))
		n, err := unix.Vmsplice(int(pipe.Fd()), []unix.Iovec{part}, 0)
		if err != nil { // sandboxes refuse the call
			_, err = pipe.Write(data)
			return err
		}
		data = data[n:]
	}
	return nil
}
