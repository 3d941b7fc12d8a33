package reader

import (
	"context"
	"errors"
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
	var scan ismrmrd.Scan
	if err := openRequest.on(ctx, c, f.path, f.noise, &scan); err != nil {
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
	var scan ismrmrd.Scan
	err := ask(ctx, f, noiseRequest, pairedNoise{noise, source}, &scan)
	if err == nil {
		f.Scan, f.noise = scan, pairedNoise{noise, source}
	}
	return err
}

// Slice reads the k-space of Images[i].
func (f *File) Slice(ctx context.Context, i int) (*ismrmrd.Slice, error) {
	return f.SliceInto(ctx, nil, i)
}

// SliceInto is like Slice, but keeps the samples in buffer if its capacity suffices.
func (f *File) SliceInto(ctx context.Context, buffer []complex64, i int) (*ismrmrd.Slice, error) {
	out := sliceReply{buffer: buffer}
	if err := ask(ctx, f, sliceRequest, i, &out); err != nil {
		return nil, err
	}
	return &out.Slice, nil
}

// Target reads the reference image stored for Images[i].
func (f *File) Target(ctx context.Context, i int) ([]float32, error) {
	var pixels Array[float32]
	err := ask(ctx, f, targetRequest, i, &pixels)
	return pixels, err
}

// Close hands the file's children back. Call it when no read is running.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.waiting {
		_ = closeRequest.on(context.Background(), c, f.path, true, new(bool)) // failing stops the child, which closes the file too
		c.release()
	}
	f.waiting = nil
	return nil
}

// ask runs a request in a child that has f open.
func ask[In, Out any](ctx context.Context, f *File, request Request[In, Out], in In, out *Out) (err error) {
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
			return err
		}
	}
	err = request.on(ctx, c, f.path, in, out)
	if !c.dead {
		f.mu.Lock()
		f.waiting = append(f.waiting, c)
		f.mu.Unlock()
	}
	return err
}

// The state of a child: the open scan, and the memory that its slices share.
var (
	current *ismrmrd.File
	buffer  []complex64
)

// keptBytes is the most k-space whose memory an idle child keeps for the next file.
const keptBytes = 4 << 20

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
		large, err := scanBytes(&current.Scan) > keptBytes, current.Close()
		if current = nil; large {
			buffer = nil
			debug.FreeOSMemory()
		}
		return true, err
	})
)
