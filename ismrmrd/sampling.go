package ismrmrd

import (
	"fmt"
	"slices"
)

// Coil maps need MinCentreLines adjacent lines that reach to within MaxCentreOffset columns of the
// middle one: an echo may be off centre.
const (
	MinCentreLines  = 5
	MaxCentreOffset = 8
)

// Accel returns the number of lines in the band over the number measured.
func (s *Slice) Accel() float64 { return accel(s.Measured, s.Band) }

// Undersample returns a copy of s that has been through Keep.
func (s *Slice) Undersample(mask []bool) *Slice {
	out := *s
	out.Measured, out.KSpace = slices.Clone(s.Measured), slices.Clone(s.KSpace)
	out.Keep(mask)
	return &out
}

// Keep drops the columns where mask is false. It drops separate calibration lines too, so that
// everything comes from the undersampled data.
func (s *Slice) Keep(mask []bool) {
	dropped := make([]bool, s.Cols)
	for col, measured := range s.Measured {
		s.Measured[col], dropped[col] = measured && mask[col], !mask[col]
	}
	s.Reference = nil
	s.clearColumns(where(dropped))
}

func (s *Slice) clearColumns(columns []int) {
	for row := range slices.Chunk(s.KSpace, s.Cols) {
		for _, col := range columns {
			row[col] = 0
		}
	}
}

// where lists the indices that are set.
func where(set []bool) (indices []int) {
	for i, on := range set {
		if on {
			indices = append(indices, i)
		}
	}
	return indices
}

func accel(measured []bool, band [2]int) float64 {
	return float64(band[1]-band[0]) / float64(max(1, len(where(measured))))
}

// CentreLines is the longest run of measured columns that comes near the middle one.
func CentreLines(measured []bool) int {
	longest, run := 0, 0
	for col, on := range measured {
		if run++; !on {
			run = 0
		}
		if col >= len(measured)/2-MaxCentreOffset && col-run < len(measured)/2+MaxCentreOffset {
			longest = max(longest, run)
		}
	}
	return longest
}

// checkCentre refuses an undersampled image with too few lines for coil maps.
func checkCentre(accel float64, lines int) error {
	if accel > 1 && lines < MinCentreLines {
		return fmt.Errorf("it is undersampled x%.1f with no usable centre: coil maps need %d adjacent calibration lines and it has %d; scan with calibration lines",
			accel, MinCentreLines, lines)
	}
	return nil
}

// symmetricBand is the range of columns that is symmetric about the centre and reaches the
// farthest measured one. Lines that lack symmetry by at most slack fill their band as they are.
// The band grows to the limits that the header states where undersampling explains the gap.
func symmetricBand(measured []bool, stated [2]int, slack int) [2]int {
	cols, centre := where(measured), len(measured)/2
	first, last, gap := cols[0], cols[len(cols)-1], 0
	for i := range cols[1:] {
		gap = max(gap, cols[i+1]-cols[i]-1)
	}
	if stated[0] < first && first-stated[0] <= gap {
		first = stated[0]
	}
	if stated[1]-1 > last && stated[1]-1-last <= gap {
		last = stated[1] - 1
	}
	if below, above := centre-first, last-centre; max(below-above, above-below) > slack {
		first, last = centre-max(below, above), centre+max(below, above)
	}
	return [2]int{max(0, first), min(len(measured), last+1)}
}

// contiguous tells whether sorted, distinct indices have no gap.
func contiguous(indices []int) bool { return slices.Max(indices)-indices[0] == len(indices)-1 }
