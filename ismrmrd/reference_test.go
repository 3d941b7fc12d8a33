package ismrmrd_test

import (
	"slices"
	"strings"
	"testing"

	st "snapmri/internal/scantest"
)

func TestCalibrationLines(t *testing.T) {
	head := st.Head(2, 32, 48)
	header, sparse := st.HeaderOf(head), st.Every(head, 3, 0)
	central := func(col int) bool { return col >= 16 && col < 32 }
	other := st.Keep(st.Scaled(head, 2i), central) // another contrast
	fromZero := func(a *acq) { a.Step -= 16 }
	small := st.Space{X: 32, Y: 16, Z: 1, FOVX: 32, FOVY: 48, FOVZ: 5}
	withEncoding := func(space st.Space) st.XML {
		second := string(st.Header(space, space, 15, 8))
		return header.Mode("separate").Add("ismrmrdHeader", second[strings.Index(second, "<encoding>"):strings.Index(second, "</ismrmrdHeader>")])
	}
	inSecond := st.Lines(other, st.Flagged(20), fromZero, func(a *acq) { a.Encoding = 1 })

	for name, c := range map[string]struct {
		header st.XML
		lines  []acq
	}{
		"separate":           {header.Mode("separate"), st.Lines(other, st.Flagged(20))},
		"mode not stated":    {header, st.Lines(other, st.Flagged(20))},
		"numbered from zero": {header.Mode("separate"), st.Lines(other, st.Flagged(20), fromZero)},
		"own encoding space": {withEncoding(small), inSecond},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, st.MRD(t, c.header, c.lines, st.Lines(sparse), st.Lines(sparse, func(a *acq) { a.Contrast = 1 })))
			for i := range 2 {
				s := slice(t, f, i)
				same(t, s, sparse)
				if s.Reference == nil || !slices.Equal(s.Reference.KSpace, other.KSpace) || !slices.Equal(s.Reference.Measured, other.Measured) {
					t.Errorf("image %d lacks the reference lines", i)
				}
			}
		})
	}

	small.FOVY = 96
	refused(t, st.MRD(t, withEncoding(small), inSecond, st.Lines(sparse)), "no usable centre")

	for _, mode := range []string{"embedded", "interleaved"} {
		want := st.Every(head, 3, 16)
		s := slice(t, open(t, st.MRD(t, header.Mode(mode), st.Lines(want, func(a *acq) {
			if central(int(a.Step)) {
				a.Flag(20)
				if a.Step%3 == 0 {
					a.Flag(21)
				}
			}
		}))), 0)
		if same(t, s, want); s.Reference != nil {
			t.Errorf("%s lines became a reference", mode)
		}
	}
}

func TestRepetitionsArePooledOnlyIfTheyFillTheCentre(t *testing.T) {
	head := st.Head(2, 16, 32)
	repetitions := func(step int) (lines []acq) {
		for i := range 6 {
			s := st.Keep(st.Scaled(head, complex(float32(i+1), 0)), func(col int) bool { return col%2 == i*step%2 })
			lines = append(lines, st.Lines(s, func(a *acq) { a.Repetition = uint16(i) })...)
		}
		return lines
	}
	f := open(t, st.MRD(t, st.HeaderOf(head), repetitions(1)))
	nearest := st.Map(head, func(v complex64, _, _, col int) complex64 { return v * complex(float32(5+col%2), 0) })
	if s := slice(t, f, 5); s.Accel() != 2 || !slices.Equal(s.Reference.KSpace, nearest.KSpace) {
		t.Errorf("x%g, and the reference is not made of the last two repetitions", s.Accel())
	}
	noted(t, f, "pooled")
	refused(t, st.MRD(t, st.HeaderOf(head), repetitions(2)), "no usable centre")
}
