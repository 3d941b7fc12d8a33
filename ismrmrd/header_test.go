package ismrmrd_test

import (
	"encoding/binary"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	st "snapmri/internal/scantest"
	"snapmri/ismrmrd"
)

const untidyHeader = `<?xml version="1.0" encoding="ISO-8859-1"?>
<n:ismrmrdHeader xmlns:n="http://www.ismrm.org/ISMRMRD">
<n:subjectInformation><n:patientName>M` + "\xfc" + `ller</n:patientName><n:patientWeight_kg>NaN</n:patientWeight_kg></n:subjectInformation>
<n:measurementInformation><n:protocolName>T1 & T2` + "\x01" + `</n:protocolName><n:unknown><n:x/></n:unknown>
<n:measurementDependency><n:dependencyType>SenMap</n:dependencyType><n:measurementID>a</n:measurementID></n:measurementDependency>
<n:measurementDependency><n:dependencyType>Noise</n:dependencyType><n:measurementID> b </n:measurementID></n:measurementDependency>
</n:measurementInformation>
<n:encoding><n:encodedSpace><n:matrixSize><n:x> 35.9996 </n:x><n:y>1e2</n:y><n:z/></n:matrixSize></n:encodedSpace></n:encoding>
<n:sequenceParameters><n:TR>16.0ms</n:TR><n:TE>3</n:TE><n:TE>6</n:TE></n:sequenceParameters>
</n:ismrmrdHeader>`

func TestUntidyHeaderIsRead(t *testing.T) {
	h, err := ismrmrd.ParseHeader(untidyHeader)
	must(t, err)
	matrix := h.Encodings[0].Encoded.Matrix
	if h.Subject.Name != "Müller" || h.Subject.WeightKg != 0 || h.Measurement.Protocol != "T1 & T2 " || h.NoiseID() != "b" ||
		matrix.X.Int() != 36 || matrix.Y.Int() != 100 || h.Sequence.TE[1] != 6 {
		t.Errorf("header = %+v", h)
	}
}

func TestMatrixSizeNeedNotBeWhole(t *testing.T) {
	s := st.Head(2, 36, 20)
	header := st.XML(strings.ReplaceAll(string(st.HeaderOf(s)), "<matrixSize><x>36", "<matrixSize><x>35.9996"))
	bothLayouts(t, header, s, func(t *testing.T, path string) { same(t, slice(t, open(t, path), 0), s) })
}

func TestM4RawHeader(t *testing.T) {
	text, err := os.ReadFile("../../shared/data/mrd/m4raw_header.xml")
	if err != nil {
		t.Skip("needs the M4Raw header")
	}
	s := st.Keep(st.Head(4, 256, 256), func(col int) bool { return col >= 31 && col < 226 })
	f := open(t, st.FastMRI(t, st.XML(text), nil, s))
	if f.Accel != 1 || f.Images[0].Spacing != [3]float64{0.9375, 0.9375, 5} || f.Header.System.FieldStrengthT != 0.3 {
		t.Errorf("x%g, spacing %v, header %+v", f.Accel, f.Images[0].Spacing, f.Header)
	}
}

// FuzzHeader puts any header on sound lines: it is refused, or gives slices that keep their contract.
func FuzzHeader(f *testing.F) {
	head := st.Every(st.Head(1, 8, 16), 2, 6)
	f.Add(untidyHeader)
	f.Add(string(st.HeaderOf(head)))
	f.Add(string(st.Header(st.Space{X: 16, Y: 20, Z: 2, FOVX: 9, FOVY: 7, FOVZ: 5}, st.Millimetre(7, 9), 11, 3).Mode("separate")))
	f.Fuzz(func(t *testing.T, text string) {
		header, err := ismrmrd.ParseHeader(text)
		if err != nil {
			return
		}
		_, err = json.Marshal(header) // it fails on NaN
		must(t, err)
		refusedOrSound(t, st.FastMRI(t, st.XML(text), nil, head))
		refusedOrSound(t, st.MRD(t, st.XML(text), st.Lines(head)))
	})
}

// FuzzLines changes the headers of a scan's lines. Each edit is a line, a member and two bytes of value.
func FuzzLines(f *testing.F) {
	head, random := st.Head(2, 8, 16), rand.NewChaCha8([32]byte{})
	for range 100 {
		edits := make([]byte, 24)
		_, _ = random.Read(edits)
		f.Add(edits)
	}
	f.Fuzz(func(t *testing.T, edits []byte) {
		lines := slices.Concat(st.Lines(head), st.Lines(st.Every(head, 2, 0), func(a *acq) { a.Repetition = 1 }))
		for ; len(edits) >= 4; edits = edits[4:] {
			a, value := &lines[int(edits[0])%len(lines)], binary.BigEndian.Uint16(edits[2:])>>(edits[3]%16)
			members := []*uint16{&a.Step, &a.Partition, &a.Average, &a.Slice, &a.Repetition, &a.Centre, &a.DiscardPre, &a.DiscardPost, &a.Encoding}
			if member := int(edits[1]) % 12; member < len(members) {
				*members[member] = value
			} else {
				a.Flag(19 + int(value)%4)
			}
		}
		refusedOrSound(t, st.MRD(t, st.HeaderOf(head), lines))
	})
}

// refusedOrSound checks that a file of finite samples is refused by Open, or else gives proper slices.
func refusedOrSound(t *testing.T, path string) {
	file, err := ismrmrd.Open(path)
	if err != nil {
		return
	}
	defer func() { must(t, file.Close()) }()
	if file.Adjustment {
		return
	}
	for _, i := range []int{0, len(file.Images) - 1} {
		s := slice(t, file, i)
		if s.Height < 1 || s.Height > s.Rows || s.Width < 1 || s.Width > s.Cols || s.Band[0] < 0 || s.Band[1] > s.Cols || s.Accel() < 1 {
			t.Errorf("%d x %d from %d x %d, band %v, x%g", s.Height, s.Width, s.Rows, s.Cols, s.Band, s.Accel())
		}
	}
}
