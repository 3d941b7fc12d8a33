package sense

import (
	"slices"
	"testing"
)

// The expected columns come from the fastMRI package.
func TestMaskMatchesFastMRI(t *testing.T) {
	for _, want := range []struct {
		kind       string
		accel      float64
		lines, sum int
		first      []int
	}{
		{"random", 4, 88, 16390, []int{4, 9, 10, 14, 23, 24}},
		{"random", 8, 46, 8849, []int{14, 28, 29, 35, 51, 75}},
		{"equispaced", 4, 114, 20877, []int{1, 5, 9, 13, 17, 21}},
		{"equispaced", 8, 59, 10724, []int{1, 9, 17, 25, 33, 41}},
		{"equispaced_fraction", 4, 93, 17109, []int{1, 6, 12, 17, 23, 28}},
		{"equispaced_fraction", 8, 45, 8325, []int{9, 20, 32, 43, 55, 66}},
	} {
		mask, err := Mask(want.kind, "file1000000.h5", 368, want.accel, 0)
		if err != nil {
			t.Fatal(err)
		}
		var kept []int
		sum := 0
		for col, keep := range mask {
			if keep {
				kept, sum = append(kept, col), sum+col
			}
		}
		if len(kept) != want.lines || sum != want.sum || !slices.Equal(kept[:6], want.first) {
			t.Errorf("%s x%g keeps %v", want.kind, want.accel, kept)
		}
	}
}

func TestMaskAtItsLimits(t *testing.T) {
	for _, kind := range MaskKinds {
		if mask, err := Mask(kind, "a.h5", 65, 1, 0); err != nil || slices.Contains(mask, false) {
			t.Errorf("%s x1 = %v, %v; want every column", kind, mask, err)
		}
		if mask, err := Mask(kind, "é.h5", 64, 4, 16); err != nil || slices.Contains(mask[24:40], false) {
			t.Errorf("%s with a centre that uses every line = %v, %v", kind, mask, err)
		}
		if _, err := Mask(kind, "a.h5", 64, 4, 65); err == nil {
			t.Errorf("%s accepted a centre wider than the scan", kind)
		}
		if _, err := Mask(kind, "a.h5", 64, 0.5, 0); err == nil {
			t.Errorf("%s accepted x0.5", kind)
		}
	}
	if _, err := Mask("spiral", "a.h5", 64, 4, 0); err == nil {
		t.Error("an unknown kind was accepted")
	}
}
