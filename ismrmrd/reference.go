package ismrmrd

import (
	"math"
	"slices"
)

// ampleCentre is the number of adjacent lines with which an image gives its own coil maps, since
// its own lines have the right contrast and phase.
const ampleCentre = 12

// addReferences finds lines for coil maps where an image has too few: calibration lines, or else
// those of the repetitions and cardiac phases around it.
func (r *mrdReader) addReferences(f *File, e Encoding, calibration []*line) {
	usable := filter(calibration, func(l *line) bool { return sameView(e, f.Header.encoding(int(l.Encoding))) })
	if len(usable) < len(calibration) {
		f.notef("The reference lines were left out, because their field of view is not that of the images.")
	}
	// An image takes the calibration that shares the most counters with it.
	likenesses := []func(counters) counters{
		func(c counters) counters { return c },
		func(c counters) counters { return counters{slice: c.slice, contrast: c.contrast, set: c.set} },
		func(c counters) counters { return counters{slice: c.slice} },
	}
	type offerKey struct {
		likeness int
		counters
	}
	offers := map[offerKey]placed{}
	for _, lines := range groupBy(usable, (*line).counters) {
		offer := r.placeReference(&f.Header, lines)
		for i, like := range likenesses {
			if key := (offerKey{i, like(lines[0].counters())}); offer.centreLines(f.Cols) > offers[key].centreLines(f.Cols) {
				offers[key] = offer
			}
		}
	}
	pooled := false
	for _, series := range groupBy(r.volumes, func(v *volume) counters { return likenesses[1](v.counters) }) {
		for i, v := range series {
			// take tries lines only while they are needed, and keeps them if they are better.
			take := func(lines func() placed) bool {
				best := max(v.lines.centreLines(f.Cols), v.reference.centreLines(f.Cols))
				if best < ampleCentre {
					if p := lines(); p.centreLines(f.Cols) > best {
						v.reference = p
						return true
					}
				}
				return false
			}
			for j, like := range likenesses {
				take(func() placed { return offers[offerKey{j, like(v.counters)}] })
			}
			pooled = take(func() placed { return pool(series, i, f.Cols) }) || pooled
		}
	}
	if pooled {
		f.notef("The coil maps come from lines pooled over neighbouring repetitions or phases.")
	}
}

// sameView tells whether two encodings space their samples alike, as far as the header says.
func sameView(a, b Encoding) bool {
	for axis := range 2 {
		x, y := float64(a.Encoded.FOV.along(axis)), float64(b.Encoded.FOV.along(axis))
		if x > 0 && y > 0 && math.Abs(x/y-1) > 0.02 {
			return false
		}
	}
	return true
}

// placeReference centres calibration lines. They may be numbered like the image's lines, or from zero.
func (r *mrdReader) placeReference(h *Header, lines []*line) placed {
	first, image := lines[0], r.volumes[0].lines
	lines = filter(lines, func(l *line) bool { return l.Encoding == first.Encoding })
	shift := func(a axis, counter func(*line) int, limit Limit, imageShift int) int {
		data, centre := extentOf(lines, counter), limit.Center.Int()
		if first.Encoding == image.lines[0].Encoding {
			centre = a.size/2 - imageShift
		}
		if max(centre-data.middle(), data.middle()-centre) > data.size()/4 {
			centre = data.middle()
		}
		return a.size/2 - centre
	}
	e := h.encoding(int(first.Encoding))
	return placed{lines, shift(r.axes[1], lineCounter, e.Lines, image.toColumn), shift(r.axes[2], partitionCounter, e.Partitions, image.toDepth)}
}

// pool fills each central column from the volume nearest to series[i] that has it.
func pool(series []*volume, i, cols int) placed {
	const width, reach = 32, 32
	p := series[i].lines
	p.lines = nil
	owners := make([]*volume, width)
	for step := 0; step <= 2*reach && slices.Contains(owners, nil); step++ {
		j := i + (step+1)/2*(1-step%2*2) // i, i-1, i+1, i-2 and so on
		if j < 0 || j >= len(series) {
			continue
		}
		for _, l := range series[j].lines.lines {
			if at := p.column(l) - cols/2 + width/2; at >= 0 && at < width && (owners[at] == nil || owners[at] == series[j]) {
				owners[at], p.lines = series[j], append(p.lines, l)
			}
		}
	}
	return p
}
