package export

import "snapmri/internal/result"

// cacheBytes holds 60 slices of 320 x 320.
const cacheBytes = 48 << 20

// cached is a result that keeps the first images read, since an export goes over them several times.
type cached struct {
	result.Result
	kept map[int][2][]float32
	room int
}

func cache(r result.Result) *cached { return &cached{r, map[int][2][]float32{}, cacheBytes} }

func (c *cached) Pixels(image int) (reconstruction, uncertainty []float32, err error) {
	if pair, ok := c.kept[image]; ok {
		return pair[0], pair[1], nil
	}
	reconstruction, uncertainty, err = c.Result.Pixels(image)
	if size := 4 * (len(reconstruction) + len(uncertainty)); err == nil && size <= c.room {
		c.kept[image], c.room = [2][]float32{reconstruction, uncertainty}, c.room-size
	}
	return reconstruction, uncertainty, err
}
