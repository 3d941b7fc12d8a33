package export

import (
	"math"

	"snapmri/internal/picture"
	"snapmri/internal/result"
)

const (
	// shadingCells is the size of the grid on which shading is estimated.
	shadingCells = 24
	// shadingWidth is the smoothing's standard deviation, in cells: wider than anatomy, narrower than a coil.
	shadingWidth = 2.5
	// shadingPrior pulls the field to 1 where less than about this share of the neighbourhood is tissue.
	shadingPrior = 0.03
)

// flattened is a result whose image and map, but not its draws, are divided by one smooth field per slice.
// All times of a slice use the field of the first, so that changes over time survive.
type flattened struct {
	result.Result
	// shadings gives each image's shading.
	shadings []*shading
	// gain is the reciprocal of the field of current.
	current *shading
	gain    []float32
}

// shading says from which image, and against which levels, a field is estimated.
type shading struct {
	image  int
	levels picture.Levels
}

func flatten(r result.Result, frames []*frame) *flattened {
	type slice struct {
		series *series
		number int
	}
	flat := &flattened{Result: r, shadings: make([]*shading, len(frames))}
	first := map[slice]*shading{}
	for _, f := range frames {
		key := slice{f.series, f.Slice}
		if first[key] == nil {
			first[key] = &shading{f.index, f.series.levels}
		}
		flat.shadings[f.index] = first[key]
	}
	return flat
}

func (f *flattened) Pixels(image int) (reconstruction, uncertainty []float32, err error) {
	if err := f.prepare(image); err != nil {
		return nil, nil, err
	}
	stored, storedUncertainty, err := f.Result.Pixels(image)
	reconstruction, uncertainty = make([]float32, len(stored)), make([]float32, len(stored))
	for i := range stored {
		reconstruction[i], uncertainty[i] = stored[i]*f.gain[i], storedUncertainty[i]*f.gain[i]
	}
	return reconstruction, uncertainty, err
}

func (f *flattened) prepare(image int) error {
	s := f.shadings[image]
	if s == f.current {
		return nil
	}
	values, _, err := f.Result.Pixels(s.image)
	if err == nil {
		f.current, f.gain = s, estimateGain(values, f.Info().Height, f.Info().Width, s.levels)
	}
	return err
}

// estimateGain returns the tissue's level over its local mean, in which air has no weight.
func estimateGain(values []float32, height, width int, levels picture.Levels) []float32 {
	const n = shadingCells
	var sum, weight [n][n]float64
	share := n * n / float64(height*width)
	for i, v := range values {
		if v > levels.Air {
			y, x := i/width*n/height, i%width*n/width
			// What is barely above air may be a ghost, which must not be raised to the tissue's level.
			w := share * float64(min(1, v/levels.Air-1))
			sum[y][x] += w * float64(v/levels.Tissue)
			weight[y][x] += w
		}
	}
	rows, cols := gaussians(height), gaussians(width)
	gain := make([]float32, len(values))
	for row, down := range rows {
		var rowSum, rowWeight [n]float64
		for y, k := range down {
			for x := range n {
				rowSum[x] += k * sum[y][x]
				rowWeight[x] += k * weight[y][x]
			}
		}
		for col := range cols {
			s, w := shadingPrior, shadingPrior
			for x, k := range &cols[col] {
				s += k * rowSum[x]
				w += k * rowWeight[x]
			}
			gain[row*width+col] = float32(w / s)
		}
	}
	return gain
}

// gaussians returns the weight of each cell at each of an axis's pixels.
func gaussians(pixels int) [][shadingCells]float64 {
	weights := make([][shadingCells]float64, pixels)
	for p := range weights {
		for cell := range shadingCells {
			d := ((float64(p)+0.5)*shadingCells/float64(pixels) - (float64(cell) + 0.5)) / shadingWidth
			weights[p][cell] = math.Exp(-d*d/2) / (shadingWidth * math.Sqrt(2*math.Pi))
		}
	}
	return weights
}
