package export

import (
	"context"
	"errors"
	"fmt"
	"math"

	"snapmri/internal/picture"
	"snapmri/internal/result"
)

// volume is a result made ready for showing: sorted, measured and, on request, flattened.
type volume struct {
	ctx context.Context
	// source is what is shown: the original, or its flattened form.
	original, source result.Result
	info             *result.Info
	options          Options
	series           []*series
	// frames lists the frames of every series in turn.
	frames []*frame
	// peak is the largest value in any image or map.
	peak float32
}

// openVolume goes over the pixels once, or twice to flatten them.
func openVolume(ctx context.Context, r result.Result, o Options) (*volume, error) {
	v := &volume{ctx: ctx, original: cache(r), info: r.Info(), options: o}
	v.source = v.original
	if len(v.info.Images) == 0 || v.info.Height < 1 || v.info.Width < 1 {
		return nil, errors.New("the result holds no image; reconstruct the scan again")
	}
	v.series = arrange(v.info)
	for _, s := range v.series {
		v.frames = append(v.frames, s.frames...)
	}
	if err := v.measure(); err != nil || !o.Flatten {
		return v, err
	}
	v.source = cache(flatten(v.original, v.frames))
	return v, v.measure()
}

// measure finds each series' levels and the peak, and checks every pixel on the way.
func (v *volume) measure() error {
	v.peak = tiny
	for _, s := range v.series {
		var histogram picture.Histogram
		for _, f := range s.frames {
			image, uncertainty, err := v.read(v.source, f)
			if err != nil {
				return err
			}
			for _, values := range [][]float32{image, uncertainty} {
				for _, x := range values {
					if !(x >= 0 && x <= math.MaxFloat32) {
						return damaged(f)
					}
					if x > v.peak {
						v.peak = x
					}
				}
			}
			histogram.Add(image)
		}
		s.levels = histogram.Levels()
	}
	return nil
}

func damaged(f *frame) error {
	return fmt.Errorf("image %d of the result is damaged; reconstruct the scan again", f.index)
}

// read returns a frame in the result's order. Every format notices an interruption here.
func (v *volume) read(from result.Result, f *frame) (image, uncertainty []float32, err error) {
	if err := v.ctx.Err(); err != nil {
		return nil, nil, err
	}
	image, uncertainty, err = from.Pixels(f.index)
	if size := v.info.Height * v.info.Width; err == nil && (len(image) != size || len(uncertainty) != size) {
		err = damaged(f)
	}
	return image, uncertainty, err
}

// planes reads a frame in its radiological view.
func (v *volume) planes(f *frame) (image, uncertainty picture.Plane, err error) {
	a, b, err := v.read(v.source, f)
	if err != nil {
		return image, uncertainty, err
	}
	return f.view.Apply(a, v.info.Height, v.info.Width), f.view.Apply(b, v.info.Height, v.info.Width), nil
}

// remarks are the few words that must travel with a frame's pixels.
func (v *volume) remarks(f *frame) (words []string) {
	if !f.view.Oriented {
		words = append(words, unoriented)
	}
	if v.options.Flatten {
		words = append(words, flattenNote)
	}
	return words
}

// summary returns the number of flagged images and the mean acceleration.
func (v *volume) summary() (flags int, accel float64) {
	for _, f := range v.frames {
		accel += f.Accel / float64(len(v.frames))
		if f.Flagged {
			flags++
		}
	}
	return flags, accel
}
