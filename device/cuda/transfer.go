//go:build cuda

package cuda

import (
	"errors"
	"sync"
	"unsafe"

	"gorgonia.org/cu"

	"snapmri/device"
	"snapmri/device/cuda/internal/driver"
)

// staging is a ring of pinned chunks that uploads pass through, so that they need not wait for the
// kernels queued before them. It grows while the GPU lags behind, up to maxChunks.
type staging struct {
	chunks []chunk // oldest first; the last is being filled
	filled int
}

type chunk struct {
	values []float32
	copied cu.Event
}

const (
	chunkFloats = 1 << 20
	maxChunks   = 64
)

func (d *gpu) Upload(dst device.Tensor, src []float32) {
	require(len(src) == dst.Len(), "Upload", dst.Shape)
	d.flushPacks()
	d.mark("")
	d.call("uploading", func() error {
		s := &d.staging
		for to := address(dst); len(src) > 0; {
			if len(s.chunks) == 0 || s.filled == chunkFloats {
				if err := s.advance(d.stream); err != nil {
					return err
				}
			}
			room := s.chunks[len(s.chunks)-1].values[s.filled:]
			n := copyWide(room, src)
			if err := cu.MemcpyHtoDAsync(to, unsafe.Pointer(&room[0]), int64(4*n), d.stream); err != nil {
				return err
			}
			src, to = src[n:], to+cu.DevicePtr(4*n)
			s.filled += ceilDiv(n, 64) * 64
		}
		return nil
	})
	d.mark("upload")
}

// copyWide is copy on a few cores, since one is several times slower than the bus.
func copyWide(dst, src []float32) int {
	const piece = chunkFloats / 4
	n := min(len(dst), len(src))
	var wg sync.WaitGroup
	for at := piece; at < n; at += piece {
		wg.Go(func() { copy(dst[at:min(at+piece, n)], src[at:]) })
	}
	copy(dst[:min(piece, n)], src)
	wg.Wait()
	return n
}

// advance puts an empty chunk at the end of the ring.
func (s *staging) advance(stream cu.Stream) error {
	s.filled = 0
	if n := len(s.chunks); n > 0 {
		if err := s.chunks[n-1].copied.Record(stream); err != nil {
			return err
		}
		if oldest := s.chunks[0]; n == maxChunks || oldest.copied.Query() == nil {
			s.chunks = append(s.chunks[1:], oldest)
			return oldest.copied.Synchronize()
		}
	}
	values, err := driver.AllocPinned(chunkFloats)
	if err != nil {
		return err
	}
	copied, err := cu.MakeEvent(cu.DisableTiming)
	s.chunks = append(s.chunks, chunk{values, copied})
	return err
}

func (s *staging) release() {
	for _, c := range s.chunks {
		_ = errors.Join(cu.MemFreeHost(unsafe.Pointer(&c.values[0])), cu.DestroyEvent(&c.copied))
	}
}

func (d *gpu) Download(dst []float32, src device.Tensor) {
	require(len(dst) == src.Len(), "Download", src.Shape)
	if len(dst) == 0 {
		return
	}
	d.flushPacks()
	d.call("downloading", func() error {
		// Waiting inside the copy could hold up the copies of other streams.
		if err := d.stream.Synchronize(); err != nil {
			return err
		}
		err := cu.MemcpyDtoHAsync(unsafe.Pointer(&dst[0]), address(src), int64(4*len(dst)), d.stream)
		return errors.Join(err, d.stream.Synchronize())
	})
}
