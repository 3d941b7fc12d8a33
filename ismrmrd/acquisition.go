package ismrmrd

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"snapmri/internal/cmat"
	"snapmri/internal/hdf5"
)

// The flags of an acquisition. The format's flag n is bit n-1.
const (
	flagNoise           = 1 << (19 - 1)
	flagCalibration     = 1 << (20 - 1)
	flagCalibrationBoth = 1 << (21 - 1) // calibration and imaging
	flagReversed        = 1 << (22 - 1)
	// Navigators, phase correction, feedback, dummies, surface-coil correction and stabilisation.
	flagsSkipped    = 0b11<<(23-1) | 0b111111<<(26-1)
	flagsCompressed = 0b1111 << (53 - 1)
)

// line is the header of one acquisition: one readout of all channels.
type line struct {
	Flags       uint64     `hdf5:"flags"`
	Samples     uint16     `hdf5:"number_of_samples"`
	Channels    uint16     `hdf5:"active_channels"`
	DiscardPre  uint16     `hdf5:"discard_pre"`
	DiscardPost uint16     `hdf5:"discard_post"`
	Centre      uint16     `hdf5:"center_sample"`
	Encoding    uint16     `hdf5:"encoding_space_ref"`
	Dwell       float32    `hdf5:"sample_time_us"`
	Position    [3]float32 `hdf5:"position"`
	ReadDir     [3]float32 `hdf5:"read_dir"`
	PhaseDir    [3]float32 `hdf5:"phase_dir"`
	SliceDir    [3]float32 `hdf5:"slice_dir"`
	Index       struct {
		Line       uint16 `hdf5:"kspace_encode_step_1"`
		Partition  uint16 `hdf5:"kspace_encode_step_2"`
		Average    uint16 `hdf5:"average"`
		Slice      uint16 `hdf5:"slice"`
		Contrast   uint16 `hdf5:"contrast"`
		Phase      uint16 `hdf5:"phase"`
		Repetition uint16 `hdf5:"repetition"`
		Set        uint16 `hdf5:"set"`
	} `hdf5:"idx"`
	// record is its place in the dataset.
	record int
}

// counters tell the images of a scan apart.
type counters struct{ slice, contrast, phase, repetition, set uint16 }

func (l *line) counters() counters {
	return counters{l.Index.Slice, l.Index.Contrast, l.Index.Phase, l.Index.Repetition, l.Index.Set}
}

func (l *line) is(flags uint64) bool { return l.Flags&flags != 0 }

func (l *line) calibrationOnly() bool { return l.is(flagCalibration) && !l.is(flagCalibrationBoth) }

// kept is the number of samples that are not discarded.
func (l *line) kept() int { return int(l.Samples) - int(l.DiscardPre) - int(l.DiscardPost) }

func lineCounter(l *line) int      { return int(l.Index.Line) }
func partitionCounter(l *line) int { return int(l.Index.Partition) }

// extent is the range of a counter, both ends included.
type extent struct{ first, last int }

func extentOf(lines []*line, counter func(*line) int) extent {
	e := extent{counter(lines[0]), counter(lines[0])}
	for _, l := range lines {
		e = extent{min(e.first, counter(l)), max(e.last, counter(l))}
	}
	return e
}

func (e extent) size() int        { return e.last - e.first + 1 }
func (e extent) middle() int      { return e.first + e.size()/2 }
func (e extent) holds(i int) bool { return e.first <= i && i <= e.last }

// filter returns the lines that keep accepts.
func filter(lines []*line, keep func(*line) bool) []*line {
	return slices.DeleteFunc(slices.Clone(lines), func(l *line) bool { return !keep(l) })
}

// readHeads returns the noise lines and those that may hold k-space, in the order of acquisition.
func readHeads(data *hdf5.Dataset) (noise, kspace []*line, err error) {
	const block, mostEmpty = 512, 4096
	if len(data.Shape) != 1 {
		return nil, nil, fmt.Errorf("the acquisitions have shape %v, not that of a list; convert the scan again", data.Shape)
	}
	empty := 0
	for start := 0; start < data.Shape[0]; start += block {
		heads := make([]struct {
			Head line `hdf5:"head"`
		}, min(block, data.Shape[0]-start))
		records := make([]int, len(heads))
		for i := range records {
			records[i] = start + i
		}
		if err := data.ReadRecords(heads, records); err != nil {
			return nil, nil, err
		}
		for i := range heads {
			l := &heads[i].Head
			l.record = start + i
			switch {
			case l.is(flagsCompressed):
				return nil, nil, errors.New("its acquisitions are compressed, which is not supported; convert the scan without compression")
			case l.kept() < 1 || l.Channels == 0:
				if empty++; empty > mostEmpty || empty == data.Shape[0] { // records that were never written read as zeros, without end
					return nil, nil, errors.New("its acquisitions are empty; convert the scan again")
				}
			case l.is(flagNoise):
				noise = append(noise, l)
			case !l.is(flagsSkipped):
				kspace = append(kspace, l)
			}
		}
	}
	return noise, kspace, nil
}

// readSamples calls use with the index of each line and, for each of its channels, the samples that
// are kept, in the order of k-space. They last until use returns.
func readSamples(data *hdf5.Dataset, lines []*line, use func(i int, channels [][]complex64)) error {
	const block = 32
	for start := 0; start < len(lines); start += block {
		some := lines[start:min(start+block, len(lines))]
		records, stored := make([]int, len(some)), make([]struct {
			Data hdf5.Floats `hdf5:"data"`
		}, len(some))
		for i, l := range some {
			records[i] = l.record
		}
		err := data.ReadRecords(stored, records)
		if err != nil {
			return err
		}
		for i, l := range some {
			if err == nil {
				var channels [][]complex64
				if channels, err = l.split(stored[i].Data.Values()); err == nil {
					use(start+i, channels)
				}
			}
			stored[i].Data.Free()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// split checks the stored numbers and cuts them into channels, in place.
func (l *line) split(values []float32) ([][]complex64, error) {
	if len(values) != 2*int(l.Samples)*int(l.Channels) {
		return nil, fmt.Errorf("acquisition %d holds %d numbers, not %d complex samples of %d channels; convert the scan again",
			l.record, len(values), l.Samples, l.Channels)
	}
	channels := make([][]complex64, 0, l.Channels)
	for samples := range slices.Chunk(unsafe.Slice((*complex64)(unsafe.Pointer(&values[0])), len(values)/2), int(l.Samples)) {
		samples = samples[l.DiscardPre:][:l.kept()]
		if !finite(cmat.Energy(samples)) {
			return nil, errNotFinite
		}
		if l.is(flagReversed) {
			slices.Reverse(samples)
		}
		channels = append(channels, samples)
	}
	return channels, nil
}
