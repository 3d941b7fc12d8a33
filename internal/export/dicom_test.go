package export

import (
	"encoding/binary"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/suyashkumar/dicom"
	"github.com/suyashkumar/dicom/pkg/tag"
	"gonum.org/v1/gonum/spatial/r3"

	"snapmri/internal/picture"
	"snapmri/internal/result"
)

// parsed is a DICOM file that was read back.
type parsed struct {
	t *testing.T
	dicom.Dataset
}

func parse(t *testing.T, path ...string) parsed {
	t.Helper()
	d, err := dicom.ParseFile(filepath.Join(path...), nil, dicom.SkipProcessingPixelDataValue())
	must(t, err)
	return parsed{t, d}
}

func (p parsed) value(t tag.Tag) any {
	p.t.Helper()
	for _, e := range p.Elements {
		if e.Tag == t {
			return e.Value.GetValue()
		}
	}
	p.t.Fatalf("no %s", tag.MustFind(t).Keyword)
	return nil
}

func (p parsed) text(t tag.Tag) string { return strings.Join(p.value(t).([]string), `\`) }

func (p parsed) numbers(t tag.Tag) (numbers []float64) {
	for _, text := range p.value(t).([]string) {
		x, err := strconv.ParseFloat(text, 64)
		must(p.t, err)
		numbers = append(numbers, x)
	}
	return numbers
}

func (p parsed) pixels() []byte {
	return p.value(tag.PixelData).(dicom.PixelDataInfo).UnprocessedValueData
}

func (p parsed) slope() float64 {
	item := p.value(tag.RealWorldValueMappingSequence).([]*dicom.SequenceItemValue)[0]
	return parsed{p.t, dicom.Dataset{Elements: item.GetValue().([]*dicom.Element)}}.value(tag.RealWorldValueSlope).([]float64)[0]
}

// position places pixel i by the standard's equation.
func (p parsed) position(i int) r3.Vec {
	cosines, spacing := p.numbers(tag.ImageOrientationPatient), p.numbers(tag.PixelSpacing)
	width := p.value(tag.Columns).([]int)[0]
	across := r3.Scale(float64(i%width)*spacing[1], picture.Vec([3]float64(cosines)))
	down := r3.Scale(float64(i/width)*spacing[0], picture.Vec([3]float64(cosines[3:])))
	return r3.Add(picture.Vec([3]float64(p.numbers(tag.ImagePositionPatient))), r3.Add(across, down))
}

func TestDICOMHoldsTheSceneOnOneScale(t *testing.T) {
	for name, o := range orientations {
		t.Run(name, func(t *testing.T) {
			dir := exported(t, "dicom", newFake(slab(o, 3)), Options{})
			slope, depth := parse(t, dir, "image/00001.dcm").slope(), math.Inf(-1)
			for _, file := range []string{"00001.dcm", "00002.dcm", "00003.dcm"} {
				for _, kind := range kinds[:2] {
					p := parse(t, dir, kind, file)
					all := make([]voxel, 21*16)
					for i := range all {
						all[i] = voxel{p.position(i), slope * float64(binary.LittleEndian.Uint16(p.pixels()[2*i:]))}
					}
					checkScene(t, kind, all, 0.51*slope)
					if p.slope() != slope || slope > 1e-3/storedPeak {
						t.Errorf("%s has a step of %g, and the first image %g", kind, p.slope(), slope)
					}
				}
				location := parse(t, dir, "image", file).numbers(tag.SliceLocation)[0]
				if location <= depth {
					t.Errorf("%s lies at %v, after %v", file, location, depth)
				}
				depth = location
			}
		})
	}
}

func TestOverlayColoursLieWhereTheMapIsHigh(t *testing.T) {
	r := fill(slab(oblique, 1), 21, 16, func(_ result.Image, row, col int) (float64, float64) {
		if row == 21/2 && col == 16/2 {
			return 1, 1
		}
		return 1, 0
	})
	p := parse(t, exported(t, "dicom", r, Options{}), "overlay/00001.dcm")
	rgb, width, height := p.pixels(), p.value(tag.Columns).([]int)[0], p.value(tag.Rows).([]int)[0]
	var sum r3.Vec
	count := 0.0
	for i := range width * (height - overlayFooter) {
		if rgb[3*i] != rgb[3*i+2] {
			sum, count = r3.Add(sum, p.position(i)), count+1
		}
	}
	if centre := r3.Scale(1/count, sum); !(r3.Norm(r3.Sub(centre, picture.Vec(r.info.Images[0].Position))) < 1e-3) {
		t.Errorf("%v coloured pixels lie around %v", count, centre)
	}
}

func TestFlagIsBurntInAndCommented(t *testing.T) {
	r := newFake(slab(axial, 2))
	r.info.Images[0].Flagged = true
	dir, flags := exported(t, "dicom", r, Options{}), 0
	for _, file := range []string{"00001.dcm", "00002.dcm"} {
		p, coloured := parse(t, dir, "overlay", file), false
		for rgb := range slices.Chunk(p.pixels()[:3*overlayHeader*p.value(tag.Columns).([]int)[0]], 3) {
			coloured = coloured || rgb[0] != rgb[2]
		}
		if commented := strings.Contains(parse(t, dir, "image", file).text(tag.ImageComments), flagged); commented != coloured {
			t.Errorf("%s: commented %v, burnt in %v", file, commented, coloured)
		}
		if coloured {
			flags++
		}
	}
	if flags != 1 {
		t.Errorf("%d images are flagged", flags)
	}
}

func TestParametricMapHoldsTrueValues(t *testing.T) {
	r := unplaced(3)
	file, err := os.ReadFile(filepath.Join(exported(t, "dicom", r, Options{ParametricMap: true}), "parametric-map/00001.dcm"))
	must(t, err)
	values := make([]float32, 3*21*16)
	_, err = binary.Decode(file[len(file)-4*len(values):], binary.LittleEndian, values)
	must(t, err)
	for i, x := range values {
		if want := r.uncertainty[i/(21*16)][(20-i/16%21)*16+i%16]; x != want {
			t.Fatalf("value %d is %v, want %v", i, x, want)
		}
	}
}

func TestUIDsAreStableAndDistinct(t *testing.T) {
	echoes := func() *fake {
		return newFake(append(slab(axial, 2), varied(slab(axial, 2), func(im *result.Image) { im.Contrast = 1 })...))
	}
	if !maps.Equal(contents(t, exported(t, "dicom", echoes(), Options{})), contents(t, exported(t, "dicom", echoes(), Options{}))) {
		t.Error("two exports of one result differ")
	}
	changes := []func(*fake, *Options){
		func(*fake, *Options) {},
		func(r *fake, _ *Options) { r.info.Fingerprint = "other" },
		func(r *fake, _ *Options) { r.info.Model = "other" },
		func(r *fake, _ *Options) { r.info.Settings["seed"] = int64(1) },
		func(r *fake, _ *Options) { r.uncertainty[3][7] *= 1.001 },
		func(r *fake, _ *Options) { r.info = *result.Anonymize(&r.info) },
		func(_ *fake, o *Options) { o.Flatten = true },
	}
	seen := map[string]bool{}
	for _, change := range changes {
		r, o := echoes(), Options{}
		change(r, &o)
		dir := exported(t, "dicom", r, o)
		for name := range contents(t, dir) {
			p := parse(t, dir, name)
			seen[p.text(tag.SeriesInstanceUID)], seen[p.text(tag.SOPInstanceUID)] = true, true
		}
	}
	// Each export has two contrasts of three series, each of two instances.
	if want := len(changes) * 2 * 3 * (1 + 2); len(seen) != want {
		t.Errorf("%d distinct UIDs, want %d", len(seen), want)
	}
}
