package export

import (
	"io"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"snapmri/internal/picture"
)

const (
	// drawFloor keeps a draw's encoding finite where the map is zero.
	drawFloor = 1e-3
	// drawReaders is how many draws are read at once.
	drawReaders = 4
)

// writeDrawBlocks stores each draw's magnitude by its distance from the image, in units of the
// map plus drawFloor times the image: a float32 step, followed by an int8 multiple of it for each
// pixel. That distance is the same before and after flattening.
func writeDrawBlocks(w io.Writer, v *volume, draws int) error {
	size := 4 + v.info.Height*v.info.Width
	// One frame's block is written while the next is filled.
	var blocks [2][]byte
	write := func() error { return nil }
	for k, f := range v.frames {
		image, uncertainty, err := v.read(v.original, f)
		if err != nil {
			return err
		}
		e, data := newDrawEncoder(v, f, image, uncertainty), slices.Grow(blocks[k%2][:0], draws*size)[:draws*size]
		var group errgroup.Group
		group.SetLimit(min(runtime.GOMAXPROCS(0), drawReaders) + 1)
		group.Go(write)
		for d := range draws {
			group.Go(func() error {
				draw, err := v.original.Draw(f.index, d)
				if err == nil && !e.encode(data[d*size:][:size], draw) {
					err = damaged(f)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		blocks[k%2], write = data, func() error { return writeBlock(w, "draws", f, data) }
	}
	return write()
}

// drawEncoder holds what the draws of a frame share.
type drawEncoder struct {
	view          picture.View
	height, width int
	// perUnit is the reciprocal of each pixel's unit, and centre the image in that unit.
	perUnit, centre []float32
}

func newDrawEncoder(v *volume, f *frame, image, uncertainty []float32) *drawEncoder {
	e := &drawEncoder{f.view, v.info.Height, v.info.Width, make([]float32, len(image)), make([]float32, len(image))}
	for i, x := range image {
		if unit := uncertainty[i] + drawFloor*x; unit > tiny {
			e.perUnit[i], e.centre[i] = 1/unit, x/unit
		}
	}
	return e
}

// encode reports whether the draw is whole and finite.
func (e *drawEncoder) encode(dst []byte, draw []complex64) bool {
	if len(draw) != len(e.centre) {
		return false
	}
	distance, perUnit, centre := make([]float32, len(draw)), e.perUnit[:len(draw)], e.centre[:len(draw)]
	for i, z := range draw {
		re, im := real(z)*perUnit[i], imag(z)*perUnit[i]
		distance[i] = float32(math.Sqrt(float64(re*re+im*im))) - centre[i]
	}
	step := largest(distance) / math.MaxInt8
	codes, perStep := dst[len(appendFloat(dst[:0], step)):][:len(draw)], 1/step
	for i, x := range e.view.Apply(distance, e.height, e.width).Values[:len(codes)] {
		codes[i] = byte(int32(x*perStep + 256.5)) // Rounds, and wraps into two's complement.
	}
	return step <= math.MaxFloat32
}
