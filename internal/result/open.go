package result

import (
	"context"
	"errors"
	"os"

	"snapmri/internal/reader"
)

var (
	describeRequest = reader.Register("result", describe)
	pixelsRequest   = reader.Register("result pixels", readPart[float32])
	drawRequest     = reader.Register("result draw", readPart[complex64])
)

// Open reads the Info of the result at path. All reading is done in child processes, under ctx,
// and nothing stays open. The result may be used concurrently. Errors do not name the file.
func Open(ctx context.Context, path string) (Result, error) {
	identity, _ := os.Stat(path) // The request reports a missing file.
	d, err := describeRequest.Do(ctx, path, true)
	if err != nil {
		return nil, err
	}
	if d.Foreign {
		return nil, ErrNotResult
	}
	return &stored{ctx, path, identity, d.Info}, nil
}

type stored struct {
	ctx      context.Context
	path     string
	identity os.FileInfo
	info     Info
}

func (s *stored) Info() *Info { return &s.info }

func (s *stored) Pixels(image int) (reconstruction, uncertainty []float32, err error) {
	if reconstruction, err = fetch(s, pixelsRequest, reconstructionData, image); err == nil {
		uncertainty, err = fetch(s, pixelsRequest, uncertaintyData, image)
	}
	return reconstruction, uncertainty, err
}

func (s *stored) Draw(image, draw int) ([]complex64, error) {
	return fetch(s, drawRequest, drawsData, image, draw)
}

func fetch[T float32 | complex64](s *stored, request reader.Request[part, reader.Array[T]], dataset string, at ...int) ([]T, error) {
	values, err := request.Do(s.ctx, s.path, part{dataset, at, s.info.Height * s.info.Width})
	if now, _ := os.Stat(s.path); !os.SameFile(now, s.identity) {
		return nil, errors.New("it was replaced while it was being read; run the command again")
	}
	return values, err
}
