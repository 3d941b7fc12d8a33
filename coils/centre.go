package coils

import (
	"fmt"
	"math"
	"slices"

	"snapmri/internal/cmat"
	"snapmri/internal/fft"
	"snapmri/ismrmrd"
)

// The size of the calibration region.
const (
	maxLines   = 24
	maxSamples = 48 // along the readout
	// padding is the empty space put after the last row, as a share of the rows. ESPIRiT takes the field
	// of view to be periodic, and would see a wrap where anatomy reaches both ends of the readout.
	padding = 0.2
)

// centre is the fully sampled middle of k-space, for a field of view padded along the readout.
type centre struct {
	rows, cols  int // of the image
	period      int // rows after padding
	coils       int
	columns     [2]int
	echo        [2]int      // the sample and the column with the most energy
	data        []complex64 // (sample, coil, line), with period samples and in the data's unit
	measured    [2]int      // the samples that are not zero-filled
	calibration [2]int      // the samples around the echo that give the maps
}

// findCentre takes the centre from the reference lines if there are any, or else from data.
func findCentre(s *ismrmrd.Slice, data hybrid) (*centre, error) {
	source := data
	if s.Reference != nil {
		source = readLines(s, s.Reference.KSpace, s.Reference.Measured)
		if err := source.normalise(0); err != nil {
			return nil, err
		}
	}
	first, end, err := centralRun(source, s.Cols)
	if err != nil {
		return nil, err
	}
	echo := peak(source.energy, first, end, slices.Index(source.lines, s.Cols/2))
	first, end = around(echo, maxLines, first, end)

	c := &centre{
		rows: s.Height, cols: s.Cols, coils: s.Coils,
		period:  16 * int(math.Ceil((1+padding)*float64(s.Height)/16)),
		columns: [2]int{source.lines[first], source.lines[first] + end - first},
	}
	width := c.coils * c.lines()
	c.data = make([]complex64, c.period*width)
	for row := range c.rows {
		c.sample(c.top() + row).Copy(source.row(row).Block(0, first, c.coils, c.lines()))
	}
	if s.Reference != nil {
		const limit = 1e6 // keeps squares within float32 whatever the reference's level
		cmat.Of(c.data, c.period, width).Scale(min(max(source.unit/data.unit, 1/limit), limit))
	}
	fft.Columns(c.data, c.period, width, fft.Forward)

	energy := make([]float64, c.period)
	for i := range energy {
		energy[i] = cmat.Energy(c.sample(i).Data)
	}
	for i, edge := range source.readout {
		c.measured[i] = min(max(c.period/2+int(edge*float64(c.period)), 0), c.period)
	}
	if c.measured[1]-c.measured[0] < windowSamples {
		c.measured = [2]int{0, c.period}
	}
	c.echo = [2]int{peak(energy, c.measured[0], c.measured[1], c.period/2), source.lines[echo]}
	c.calibration[0], c.calibration[1] = around(c.echo[0], maxSamples, c.measured[0], c.measured[1])
	return c, nil
}

// centralRun returns the range of h.lines that are adjacent, long enough, near the middle column and,
// among such runs, hold the most energy.
func centralRun(h hybrid, cols int) (first, end int, err error) {
	longest, best := 0, -1.0
	for i, j := 0, 0; i < len(h.lines); i = j {
		var energy float64
		for ; j < len(h.lines) && h.lines[j]-h.lines[i] == j-i; j++ {
			energy += h.energy[j]
		}
		if h.lines[i] > cols/2+ismrmrd.MaxCentreOffset || h.lines[j-1] < cols/2-ismrmrd.MaxCentreOffset {
			continue
		}
		longest = max(longest, j-i)
		if j-i >= ismrmrd.MinCentreLines && energy > best {
			first, end, best = i, j, energy
		}
	}
	if best < 0 {
		return 0, 0, fmt.Errorf("no usable centre of k-space: coil maps need %d adjacent lines there, and the scan has %d", ismrmrd.MinCentreLines, longest)
	}
	return first, end, nil
}

// peak returns the place of the echo in energy[first:end]. That is the nominal place, unless another
// one is clearly stronger.
func peak(energy []float64, first, end, nominal int) int {
	const clearly = 1.5
	nominal = min(max(nominal, first), end-1)
	if top := slices.Max(energy[first:end]); top > clearly*energy[nominal] {
		return first + slices.Index(energy[first:end], top)
	}
	return nominal
}

// around returns the part of [first, end), at most size long, that is best centred on middle.
func around(middle, size, first, end int) (int, int) {
	size = min(size, end-first)
	first = min(max(middle-size/2, first), end-size)
	return first, first + size
}

func (c *centre) lines() int { return c.columns[1] - c.columns[0] }

// top is where the image's first row lies in the padded field of view.
func (c *centre) top() int { return c.period/2 - c.rows/2 }

// sample returns one readout sample as a (coil, line) matrix.
func (c *centre) sample(i int) cmat.Matrix {
	return cmat.Of(c.data[i*c.coils*c.lines():], c.coils, c.lines())
}

// mixCoils replaces the coils with the combinations in the rows of mix.
func (c *centre) mixCoils(mix cmat.Matrix) {
	from := *c
	c.coils, c.data = mix.Rows, make([]complex64, c.period*mix.Rows*c.lines())
	for i := range c.period {
		c.sample(i).Mul(mix, from.sample(i))
	}
}

// covariance returns the mean of y yᴴ across coils over at most so many samples and lines around the echo.
func (c *centre) covariance(samples, lines int) cmat.Matrix {
	top, bottom := around(c.echo[0], samples, c.calibration[0], c.calibration[1])
	left, right := around(c.echo[1], lines, c.columns[0], c.columns[1])
	var blocks []cmat.Matrix
	for i := top; i < bottom; i++ {
		blocks = append(blocks, c.sample(i).Block(0, left-c.columns[0], c.coils, right-left))
	}
	return covariance(blocks)
}

// blurred returns the tapered calibration region with its readout transformed, as (row, coil, line).
func (c *centre) blurred() []complex64 {
	out := *c
	out.data = make([]complex64, len(c.data))
	weights := make([]complex64, c.lines())
	for i := c.calibration[0]; i < c.calibration[1]; i++ {
		along := taper(i, c.echo[0], c.calibration)
		for j := range weights {
			weights[j] = complex(along*taper(c.columns[0]+j, c.echo[1], c.columns), 0)
		}
		out.sample(i).ScaleColumns(c.sample(i), weights)
	}
	width := c.coils * c.lines()
	fft.Columns(out.data, c.period, width, fft.Inverse)
	return out.data[c.top()*width:]
}

// taper is a Hann window that is 1 at middle and reaches 0 just outside each end of span.
func taper(i, middle int, span [2]int) float32 {
	reach := span[1] - middle
	if i < middle {
		reach = middle - span[0] + 1
	}
	return float32(1+math.Cos(math.Pi*float64(i-middle)/float64(reach))) / 2
}
