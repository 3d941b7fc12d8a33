package reader

import (
	"context"
	"errors"
	"io"
	"runtime"
	"runtime/debug"
	"sync"

	"snapmri/ismrmrd"
)

// File is a scan that is open in child processes: it holds at least one until Close.
// It mirrors ismrmrd.File, but Slice and Target may be called concurrently.
type File struct {
	ismrmrd.Scan
	path  string
	noise pairedNoise
	// turns has a token for every read that may run at once.
	turns chan struct{}

	mu      sync.Mutex
	waiting []*child // those that have this file open
}

// pairedNoise is the input of UseNoise, or zero.
type pairedNoise struct {
	Scan   *ismrmrd.NoiseScan
	Source string
}

// Open describes the scan at path. errors.Is finds ismrmrd's ErrNotHDF5, ErrResult and ErrNotScan.
func Open(ctx context.Context, path string) (*File, error) {
	f := &File{path: path}
	c, scan, err := f.openInChild(ctx)
	if err != nil {
		return nil, err
	}
	readers := min(8, (runtime.GOMAXPROCS(0)+1)/2)
	if scan.Partitions > 1 { // each child would hold the whole volume
		readers = 1
	}
	f.Scan, f.waiting, f.turns = scan, []*child{c}, make(chan struct{}, readers)
	return f, nil
}

// Describe returns the description of the scan at path, and keeps nothing open.
func Describe(ctx context.Context, path string) (*ismrmrd.Scan, error) {
	f, err := Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return &f.Scan, f.Close()
}

func (f *File) openInChild(ctx context.Context) (*child, ismrmrd.Scan, error) {
	c, err := acquire()
	if err != nil {
		return nil, ismrmrd.Scan{}, err
	}
	scan, err := openRequest.on(ctx, c, f.path, f.noise)
	if err != nil {
		c.release()
		return nil, scan, err
	}
	c.scanBytes = scanBytes(&scan)
	return c, scan, nil
}

// UseNoise makes noise, such as another file's Scan.Noise, the source of Slice.Noise. Call it before
// Slice. After an error the file is read as before.
func (f *File) UseNoise(ctx context.Context, noise *ismrmrd.NoiseScan, source string) error {
	if noise == nil {
		return errors.New("the noise file holds no noise scan; give the file that the converter wrote for the noise measurement")
	}
	scan, err := ask(ctx, f, noiseRequest, pairedNoise{noise, source})
	if err == nil {
		f.Scan, f.noise = scan, pairedNoise{noise, source}
	}
	return err
}

// Slice reads the k-space of Images[i].
func (f *File) Slice(ctx context.Context, i int) (*ismrmrd.Slice, error) {
	out, err := ask(ctx, f, sliceRequest, i)
	if err != nil {
		return nil, err
	}
	return &out.Slice, nil
}

// Target reads the reference image stored for Images[i].
func (f *File) Target(ctx context.Context, i int) ([]float32, error) {
	return ask(ctx, f, targetRequest, i)
}

// Close hands the file's children back. Call it when no read is running.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.waiting {
		_, _ = closeRequest.on(context.Background(), c, f.path, true) // failing stops the child, which closes the file too
		c.release()
	}
	f.waiting = nil
	return nil
}

// ask runs a request in a child that has f open.
func ask[In, Out any](ctx context.Context, f *File, request Request[In, Out], in In) (out Out, err error) {
	f.turns <- struct{}{}
	defer func() { <-f.turns }()
	var c *child
	f.mu.Lock()
	if n := len(f.waiting); n > 0 {
		c, f.waiting = f.waiting[n-1], f.waiting[:n-1]
	}
	f.mu.Unlock()
	if c == nil {
		if c, _, err = f.openInChild(ctx); err != nil {
			return out, err
		}
	}
	out, err = request.on(ctx, c, f.path, in)
	if !c.dead {
		f.mu.Lock()
		f.waiting = append(f.waiting, c)
		f.mu.Unlock()
	}
	return out, err
}

// The state of a child: the open scan, and the memory that its slices share.
var (
	current *ismrmrd.File
	buffer  []complex64
)

// scanMemory is a generous bound on the bytes that reading the open scan takes.
func scanMemory() uint64 {
	if current == nil {
		return 0
	}
	return uint64(8 * scanBytes(&current.Scan))
}

// scanBytes is the size of the k-space that is read at once.
func scanBytes(s *ismrmrd.Scan) int64 { return int64(8 * s.Coils * s.Rows * s.Cols * s.Partitions) }

var (
	openRequest = Register("open", func(path string, noise pairedNoise) (scan ismrmrd.Scan, err error) {
		if current, err = ismrmrd.Open(path); err != nil {
			return scan, err
		}
		if noise.Scan != nil {
			err = current.UseNoise(noise.Scan, noise.Source)
		}
		return current.Scan, err
	})
	noiseRequest = Register("noise", func(_ string, noise pairedNoise) (ismrmrd.Scan, error) {
		err := current.UseNoise(noise.Scan, noise.Source)
		return current.Scan, err
	})
	sliceRequest = Register("slice", func(_ string, i int) (sliceReply, error) {
		s, err := current.SliceInto(buffer, i)
		if err != nil {
			return sliceReply{}, err
		}
		buffer = s.KSpace
		return detach(s), nil
	})
	targetRequest = Register("target", func(_ string, i int) (Array[float32], error) { return current.Target(i) })
	closeRequest  = Register("close", func(string, bool) (bool, error) {
		large, err := scanMemory() > spareMemory/4, current.Close()
		if current = nil; large {
			buffer = nil
			debug.FreeOSMemory()
		}
		return true, err
	})
)

// sliceReply is a slice whose samples follow it as raw bytes.
type sliceReply struct {
	Slice   ismrmrd.Slice
	samples [][]complex64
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

func (r *sliceReply) send(w io.Writer) error {
	for _, samples := range r.samples {
		if _, err := w.Write(Array[complex64](samples).bytes()); err != nil {
			return err
		}
	}
	return nil
}

func (r *sliceReply) receive(from io.Reader) error {
	for _, array := range arrays(&r.Slice) {
		*array = make([]complex64, r.Slice.Coils*r.Slice.Rows*r.Slice.Cols)
		if _, err := io.ReadFull(from, Array[complex64](*array).bytes()); err != nil {
			return err
		}
	}
	return nil
}
