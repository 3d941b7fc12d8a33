package ismrmrd

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"snapmri/internal/cmat"
)

// axis is one axis of the grid that gives the output's pixel size.
type axis struct {
	// encoded is the length of the stored k-space, size that of the grid and out that of the output.
	encoded, size, out int
	// spacing is in millimetres, or zero when unknown.
	spacing float64
}

// newAxis pads or crops k-space to the pixel size of the recon space. acquired is the length of the
// data, for a header that has none.
func newAxis(e Encoding, i, acquired int) (axis, error) {
	const mostPadding = 16
	encoded, wanted := e.Encoded.Matrix.along(i).Int(), e.Recon.Matrix.along(i).Int()
	if encoded <= 1 {
		encoded, wanted = acquired, 0
	}
	size, fov := float64(encoded), max(0, float64(e.Encoded.FOV.along(i)))
	if pixel := e.Recon.spacing(i); wanted > 0 && fov > 0 && pixel > 0 {
		size = math.Round(fov / pixel)
	}
	if size > mostPadding*float64(encoded) || size < float64(encoded)/mostPadding {
		return axis{}, fmt.Errorf("the header's fields of view would turn %d samples into %.4g; correct encodedSpace and reconSpace", encoded, size)
	}
	return axis{encoded, int(size), min(int(size), cmp.Or(wanted, int(size))), fov / size}, nil
}

// first is where the output starts on the grid.
func (a axis) first() int { return (a.size - a.out) / 2 }

// offset is the distance in millimetres from the middle of the grid to pixel i of the output.
func (a axis) offset(i int) float64 { return float64(a.first()+i-a.size/2) * a.spacing }

// shift is what to add to an index to put centre in the middle of the grid. If that would push
// some of data off an encoded matrix that can hold it all, it shifts less, which costs only a phase ramp.
func (a axis) shift(centre int, data extent) int {
	shift := a.size/2 - centre
	if room := min(a.size, max(a.encoded, data.size())); data.size() <= room {
		edge := a.size/2 - room/2
		shift = min(max(shift, edge-data.first), edge+room-1-data.last)
	}
	return shift
}

// start is the row of the first sample that a line keeps.
func (a axis) start(l *line) int {
	first, centre := int(l.DiscardPre), int(l.Centre)
	if l.is(flagReversed) {
		first = int(l.DiscardPost)
	}
	kept := extent{first, first + l.kept() - 1}
	if centre == 0 || !kept.holds(centre) { // never set
		centre = kept.middle()
	}
	return first + a.shift(centre, kept)
}

func (r *mrdReader) setAxes(f *File, e Encoding, imaging []*line) (err error) {
	samples, partitions := extentOf(imaging, (*line).kept), extentOf(imaging, partitionCounter).size()
	if samples.first == 2*e.Encoded.Matrix.X.Int() {
		f.notef("The readout was taken as oversampled, because it has twice the samples that the header states.")
		e.Encoded.Matrix.X, e.Encoded.FOV.X = 2*e.Encoded.Matrix.X, 2*e.Encoded.FOV.X
	}
	for i, acquired := range []int{samples.last, extentOf(imaging, lineCounter).size(), partitions} {
		if i == 2 && partitions == 1 {
			r.axes[i] = axis{1, 1, 1, max(0, float64(e.Recon.FOV.Z))}
		} else if r.axes[i], err = newAxis(e, i, acquired); err != nil {
			return err
		}
	}
	rows, cols, depth := r.axes[0], r.axes[1], r.axes[2]
	f.Rows, f.Cols, f.Height, f.Width, f.Partitions = rows.size, cols.size, rows.out, cols.out, depth.out
	if samples.first < rows.encoded {
		f.notef("The echo is asymmetric: %d of %d readout samples are missing and were filled with zeros.", rows.encoded-samples.first, rows.encoded)
	}
	if partitions < depth.encoded {
		f.notef("%d of %d partitions are missing and were filled with zeros.", depth.encoded-partitions, depth.encoded)
	}
	if samples.last > rows.size || extentOf(imaging, lineCounter).size() > cols.size || partitions > depth.size {
		f.notef("The edge of k-space was left out, because it is finer than the pixels that the header asks for.")
	}
	if depth.size > MaxImages {
		return CheckSize(depth.size, 1, 1, 1)
	}
	return nil
}

// placed is a set of lines, and what to add to their counters to get a column and a partition.
type placed struct {
	lines             []*line
	toColumn, toDepth int
}

func (p placed) column(l *line) int { return lineCounter(l) + p.toColumn }

// measured tells which columns of the grid have a line.
func (p placed) measured(cols int) []bool {
	measured := make([]bool, cols)
	for _, l := range p.lines {
		if col := p.column(l); col >= 0 && col < cols {
			measured[col] = true
		}
	}
	return measured
}

func (p placed) centreLines(cols int) int { return CentreLines(p.measured(cols)) }

// centre is the counter's value at the centre of k-space: the header's, if the data reach it.
func (l Limit) centre(data extent) int {
	if centre := l.Center.Int(); centre > data.first && centre <= data.last {
		return centre
	}
	return data.middle()
}

// place puts the volumes' lines on the grid, and finds their bands.
func (r *mrdReader) place(f *File, e Encoding, imaging []*line) error {
	width, depth := extentOf(imaging, lineCounter), extentOf(imaging, partitionCounter)
	centre, depthCentre := e.Lines.centre(width), e.Partitions.centre(depth)
	echo, err := r.findEcho(centre, width, depthCentre)
	if err != nil {
		return err
	}
	if echo != centre {
		f.notef("The centre of k-space was taken at line %d, where the echo is, and not at line %d.", echo, centre)
	}
	toColumn, toDepth := r.axes[1].shift(echo, width), r.axes[2].shift(depthCentre, depth)
	stated := [2]int{e.Lines.Minimum.Int() + toColumn, e.Lines.Maximum.Int() + toColumn + 1}
	for _, v := range r.volumes {
		v.lines.toColumn, v.lines.toDepth = toColumn, toDepth
		measured := v.lines.measured(f.Cols)
		if !slices.Contains(measured, true) {
			return fmt.Errorf("no line of slice %d lies within the encoded matrix; correct the header's encodingLimits", v.slice)
		}
		v.band = symmetricBand(measured, stated, 1)
	}
	return nil
}

// findEcho checks the stated centre against the energy of the middle volume's lines. A real echo
// can be a few lines off, so it takes a clear peak, far enough away, to overrule the header.
func (r *mrdReader) findEcho(stated int, width extent, partition int) (int, error) {
	const near, clearly = 3, 4
	lines := filter(r.volumes[len(r.volumes)/2].lines.lines, func(l *line) bool { return partitionCounter(l) == partition })
	energy := make([]float64, width.last+1)
	err := readSamples(r.data, lines[:min(len(lines), 2*MaxCols)], func(i int, channels [][]complex64) {
		sum := 0.0
		for _, samples := range channels {
			sum += cmat.Energy(samples)
		}
		energy[lineCounter(lines[i])] = max(energy[lineCounter(lines[i])], sum)
	})
	distance := func(a, b int) int { return max(a-b, b-a) }
	peak, tolerance := slices.Index(energy, slices.Max(energy)), near
	if distance(stated, width.middle()) <= 1 { // the lines themselves agree with the header
		tolerance = MaxCentreOffset
	}
	// The nearest lines with data stand for the stated centre, which undersampling may have skipped.
	atStated := 0.0
	for reach := 1; atStated == 0 && reach < len(energy); reach *= 2 {
		atStated = slices.Max(energy[max(0, stated-reach):min(len(energy), stated+reach+1)])
	}
	switch {
	case distance(peak, stated) <= tolerance || energy[peak] <= clearly*atStated:
		return stated, err
	case distance(peak, width.middle()) <= near:
		return width.middle(), err
	}
	return peak, err
}
