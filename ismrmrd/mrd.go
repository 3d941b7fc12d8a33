package ismrmrd

import (
	"errors"
	"fmt"
	"slices"

	"snapmri/internal/hdf5"
)

// mrdReader reads the ISMRMRD layout. It keeps the header of every line, and the samples of one volume.
type mrdReader struct {
	data  *hdf5.Dataset
	coils int
	// axes are those of the readout, the lines and the partitions.
	axes    [3]axis
	volumes []*volume

	loaded           *volume
	image, reference *block
}

// volume is what one Fourier transform covers: a 2-D image, or the slices of a 3-D slab.
type volume struct {
	counters
	// lines are the image's data, and reference gives its coil maps if they cannot.
	lines, reference placed
	band             [2]int
}

// openImages sorts the lines of m into volumes, without reading more than a sample of their data.
func (f *File) openImages(m *measurement) error {
	f.Coils = m.channels(m.kspace)
	lines := filter(m.kspace, func(l *line) bool { return int(l.Channels) == f.Coils })
	space := commonest(filter(lines, func(l *line) bool { return !l.calibrationOnly() }), func(l *line) int { return int(l.Encoding) })
	encoding := f.Header.encoding(space)
	if err := f.Header.checkSampling(encoding); err != nil {
		return err
	}
	imaging, calibration := classify(lines, space, word(encoding.CalibrationMode))
	if len(imaging) == 0 {
		return fmt.Errorf("none of its imaging lines has the %d channels that the header states; convert the scan again", f.Coils)
	}
	if others := len(filter(m.kspace, func(l *line) bool {
		return int(l.Channels) != f.Coils || int(l.Encoding) != space && !l.is(flagCalibration|flagCalibrationBoth)
	})); others > 0 {
		f.notef("%d lines with other channels or from another encoding space were left out.", others)
	}

	r := &mrdReader{data: m.data, coils: f.Coils}
	f.images, f.dwell = r, imaging[0].dwell()
	if err := r.setAxes(f, encoding, imaging); err != nil {
		return err
	}
	grouped := groupBy(imaging, (*line).counters)
	if err := CheckSize(len(grouped)*f.Partitions, f.Coils, f.Rows, f.Cols); err != nil {
		return err
	}
	for _, lines := range grouped {
		if err := checkLines(lines); err != nil {
			return err
		}
		r.volumes = append(r.volumes, &volume{counters: lines[0].counters(), lines: placed{lines: lines}})
	}
	r.sort()
	if err := r.place(f, encoding, imaging); err != nil {
		return err
	}
	if err := r.dropUnfinished(f); err != nil {
		return err
	}
	f.Images = r.images()
	r.addReferences(f, encoding, calibration)
	for _, v := range r.volumes {
		accel, centre := accel(v.lines.measured(f.Cols), v.band), max(v.lines.centreLines(f.Cols), v.reference.centreLines(f.Cols))
		if err := checkCentre(accel, centre); err != nil {
			return err
		}
		if f.Accel == 0 || centre < f.CentreLines {
			f.CentreLines = centre
		}
		f.Accel = max(f.Accel, accel)
	}
	return nil
}

// dropUnfinished leaves out the volumes with no line near the centre, as the last ones of a stopped
// scan have. Their edges fit any image, so neither the misfit nor the uncertainty would show the error.
func (r *mrdReader) dropUnfinished(f *File) error {
	all := len(r.volumes)
	r.volumes = slices.DeleteFunc(r.volumes, func(v *volume) bool { return v.lines.centreLines(f.Cols) == 0 })
	switch dropped := all - len(r.volumes); dropped {
	case 0:
	case all:
		return errors.New("it has no usable centre: no image has a line near the centre of k-space; use a scan that ran to its end")
	default:
		f.notef("%d of %d images were left out, because they have no line near the centre of k-space, as when a scan is stopped.",
			dropped*f.Partitions, all*f.Partitions)
	}
	return nil
}

// classify returns the lines that are image data in the given encoding space, and those for coil maps.
func classify(lines []*line, space int, mode string) (imaging, calibration []*line) {
	imaging = filter(lines, func(l *line) bool { return int(l.Encoding) == space && !l.calibrationOnly() })
	calibration = filter(lines, func(l *line) bool { return l.is(flagCalibration | flagCalibrationBoth) })
	extra := filter(lines, func(l *line) bool { return int(l.Encoding) == space && l.calibrationOnly() })
	if len(extra) == 0 || mode == "separate" || mode == "external" || mode != "embedded" && looksSeparate(imaging, extra) {
		return imaging, calibration
	}
	// In 3-D, calibration lines that cover only some partitions cannot fill a column of the image.
	if depth := extentOf(extra, partitionCounter); len(imaging) > 0 && depth != extentOf(imaging, partitionCounter) {
		width := extentOf(extra, lineCounter)
		return imaging, filter(lines, func(l *line) bool {
			return int(l.Encoding) == space && width.holds(lineCounter(l)) && depth.holds(partitionCounter(l))
		})
	}
	// Embedded lines may come with the first repetition only, so they stay on offer to the others.
	return filter(lines, func(l *line) bool { return int(l.Encoding) == space }), calibration
}

// looksSeparate tells whether calibration lines differ from the imaging lines or measure some again.
func looksSeparate(imaging, extra []*line) bool {
	type place struct {
		counters
		line, partition int
	}
	taken, images := map[place]bool{}, map[counters]bool{}
	for _, l := range imaging {
		taken[place{l.counters(), lineCounter(l), partitionCounter(l)}], images[l.counters()] = true, true
	}
	return slices.ContainsFunc(extra, func(l *line) bool {
		return !images[l.counters()] || l.Samples != imaging[0].Samples || taken[place{l.counters(), lineCounter(l), partitionCounter(l)}]
	})
}

// groupBy collects the items with equal keys, in the order in which each key first appears.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, index[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// checkLines refuses the lines of a volume if they show EPI or skipped partitions.
func checkLines(lines []*line) error {
	turns := 0
	for i, l := range lines[1:] {
		if l.is(flagReversed) != lines[i].is(flagReversed) {
			turns++
		}
	}
	if turns > 2 && 5*turns > 3*len(lines) { // trains of three echoes turn twice
		return unsupported("an EPI scan (its readout alternates in direction)")
	}
	depth := extentOf(lines, partitionCounter)
	if depth.size() == 1 {
		return nil
	}
	// Corners may be left out, as in elliptical scanning, if nothing else is.
	columns := groupBy(lines, lineCounter)
	everyLine := len(columns) == extentOf(lines, lineCounter).size()
	for _, column := range columns {
		own := extentOf(column, partitionCounter)
		if len(groupBy(column, partitionCounter)) != own.size() || own != depth && !everyLine {
			return unsupported("a 3-D scan that skips partitions, as one undersampled on two axes does")
		}
	}
	return nil
}

func (r *mrdReader) read(image int, s *Slice) (gain float64, err error) {
	depth := r.axes[2]
	v, z := r.volumes[image/depth.out], depth.first()+image%depth.out
	if v != r.loaded {
		r.loaded = nil
		if r.image, err = r.load(v.lines, r.image); err != nil {
			return 0, err
		}
		if r.reference, err = r.load(v.reference, r.reference); err != nil {
			return 0, err
		}
		r.loaded = v
	}
	s.Measured, s.Band = v.lines.measured(s.Cols), v.band
	clear(s.KSpace)
	r.image.scatter(s.KSpace, z, s.Cols)
	if v.reference.lines != nil {
		s.Reference = &Reference{KSpace: make([]complex64, len(s.KSpace)), Measured: v.reference.measured(s.Cols)}
		r.reference.scatter(s.Reference.KSpace, z, s.Cols)
	}
	return r.image.noiseGain, nil
}
