package scantest

import (
	"errors"
	"testing"

	"snapmri/internal/hdf5"
	"snapmri/ismrmrd"
)

// Line is an acquisition: the members of its header that matter, and its samples by channel.
type Line struct {
	Version     uint16     `hdf5:"version"`
	Flags       uint64     `hdf5:"flags"`
	Samples     uint16     `hdf5:"number_of_samples"`
	Channels    uint16     `hdf5:"active_channels"`
	DiscardPre  uint16     `hdf5:"discard_pre"`
	DiscardPost uint16     `hdf5:"discard_post"`
	Centre      uint16     `hdf5:"center_sample"`
	Encoding    uint16     `hdf5:"encoding_space_ref"`
	Dwell       float32    `hdf5:"sample_time_us"`
	Table       [3]float32 `hdf5:"patient_table_position"`
	Position    [3]float32 `hdf5:"position"`
	SliceDir    [3]float32 `hdf5:"slice_dir"`
	PhaseDir    [3]float32 `hdf5:"phase_dir"`
	ReadDir     [3]float32 `hdf5:"read_dir"`
	Counters    `hdf5:"idx"`
}

// Counters place a line.
type Counters struct {
	Segment    uint16 `hdf5:"segment"`
	Set        uint16 `hdf5:"set"`
	Repetition uint16 `hdf5:"repetition"`
	Phase      uint16 `hdf5:"phase"`
	Contrast   uint16 `hdf5:"contrast"`
	Slice      uint16 `hdf5:"slice"`
	Average    uint16 `hdf5:"average"`
	Partition  uint16 `hdf5:"kspace_encode_step_2"`
	Step       uint16 `hdf5:"kspace_encode_step_1"`
}

// Acquisition is a line and its samples, by channel.
type Acquisition struct {
	Line
	Data [][]complex64
}

// Flag sets the format's flag n, counted from 1.
func (a *Acquisition) Flag(n int) { a.Flags |= 1 << (n - 1) }

// Lines returns an acquisition for each measured column of s, changed by each edit in turn.
func Lines(s *ismrmrd.Slice, edits ...func(*Acquisition)) (lines []Acquisition) {
	for col, measured := range s.Measured {
		if !measured {
			continue
		}
		a := Acquisition{Line{Version: 1, Centre: uint16(s.Rows / 2), Dwell: 5, Counters: Counters{Step: uint16(col)}}, make([][]complex64, s.Coils)}
		for i := range s.Coils * s.Rows {
			a.Data[i/s.Rows] = append(a.Data[i/s.Rows], s.KSpace[i*s.Cols+col])
		}
		for _, edit := range edits {
			edit(&a)
		}
		lines = append(lines, a)
	}
	return lines
}

// Flagged is an edit that sets flag n.
func Flagged(n int) func(*Acquisition) { return func(a *Acquisition) { a.Flag(n) } }

// Group is one measurement of an ISMRMRD file.
type Group struct {
	Name   string
	Header XML
	Lines  []Acquisition
}

// MRD writes an ISMRMRD file with one measurement and returns its path.
func MRD(t testing.TB, header XML, lines ...[]Acquisition) string {
	t.Helper()
	group := Group{Name: "dataset", Header: header}
	for _, some := range lines {
		group.Lines = append(group.Lines, some...)
	}
	return Groups(t, group)
}

// Groups writes an ISMRMRD file with several measurements and returns its path.
func Groups(t testing.TB, groups ...Group) string {
	t.Helper()
	type record struct {
		Head Line        `hdf5:"head"`
		Traj hdf5.Floats `hdf5:"traj"`
		Data hdf5.Floats `hdf5:"data"`
	}
	return write(t, func(f *hdf5.File) (err error) {
		for _, g := range groups {
			records := make([]record, len(g.Lines))
			for i, a := range g.Lines {
				var values []float32
				for _, channel := range a.Data {
					for _, v := range channel {
						values = append(values, real(v), imag(v))
					}
				}
				a.Channels, a.Samples = uint16(len(a.Data)), uint16(len(a.Data[0]))
				records[i] = record{Head: a.Line, Data: hdf5.NewFloats(values)}
				defer records[i].Data.Free()
			}
			err = errors.Join(err, f.CreateGroup(g.Name), f.Write(g.Name+"/xml", []string{string(g.Header)}), f.Write(g.Name+"/data", records))
		}
		return err
	})
}
