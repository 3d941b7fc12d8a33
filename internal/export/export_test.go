package export

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"image"
	"image/png"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/picture"
	"snapmri/internal/result"
)

// contents returns the uncompressed bytes of a file, or of each file in a folder, by name.
func contents(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, eachFile(root, func(name string) error {
		data, err := os.ReadFile(root + name)
		if zip, notZip := gzip.NewReader(bytes.NewReader(data)); notZip == nil {
			data, err = io.ReadAll(zip)
		}
		files[name] = string(data)
		return err
	}))
	return files
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func forEachFormat(t *testing.T, test func(t *testing.T, format, stem string)) {
	for _, format := range Formats() {
		t.Run(format, func(t *testing.T) { test(t, format, filepath.Join(t.TempDir(), "scan")) })
	}
}

// watched is a context that calls a function whenever it is checked.
type watched struct {
	context.Context
	check func() error
}

func (w watched) Err() error { return w.check() }

func TestInterruptionAtAnyReadLeavesNothing(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format, stem string) {
		for reads := 0; ; reads++ {
			r, left := newFake(slab(axial, 2)), reads
			r.info.Draws = 2
			ctx := watched{t.Context(), func() error {
				if exists(Path(format, stem)) {
					t.Error("the export appeared before it was complete")
				}
				if left--; left < 0 {
					return context.Canceled
				}
				return nil
			}}
			err := Write(ctx, format, r, stem, Options{ParametricMap: true})
			if err == nil && reads >= 4 { // Each image is read to measure it, and again to write it.
				return
			}
			if entries, _ := os.ReadDir(filepath.Dir(stem)); !errors.Is(err, context.Canceled) || len(entries) > 0 {
				t.Fatalf("after %d reads: error %v, and %v is left", reads, err, entries)
			}
		}
	})
}

func TestBadResultsAreRefused(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format, stem string) {
		for want, damage := range map[string]func(*fake){
			"image 1 of the result is damaged": func(r *fake) { r.uncertainty[1][5] = float32(math.NaN()) },
			"image 0 of the result is damaged": func(r *fake) { r.image[0] = r.image[0][1:] },
			"holds no image":                   func(r *fake) { r.info.Images = nil },
			"unreadable":                       func(r *fake) { r.err = errors.New("unreadable") },
		} {
			r := newFake(slab(axial, 2))
			damage(r)
			wantError(t, Write(t.Context(), format, r, stem, Options{Flatten: true}), want)
		}
	})
}

func TestOddResultsExport(t *testing.T) {
	zeros := fill(make([]result.Image, 1), 5, 3, func(result.Image, int, int) (float64, float64) { return 0, 0 })
	zeros.info.Draws = 2
	odd := newFake(slab(axial, 2))
	odd.info.Images[0].Spacing = [3]float64{1e-9, math.NaN(), -1}
	odd.info.Images[1].Position[0], odd.info.Images[1].Misfit, odd.info.Images[1].Accel = math.NaN(), math.Inf(1), math.NaN()
	forEachFormat(t, func(t *testing.T, format, stem string) {
		for _, r := range []*fake{zeros, odd} {
			must(t, Write(t.Context(), format, r, stem, Options{Flatten: true, ParametricMap: true}))
			if len(contents(t, Path(format, stem))) == 0 {
				t.Error("nothing was written")
			}
		}
	})
}

func TestKeepExisting(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format, stem string) {
		r := newFake(slab(axial, 2))
		must(t, Write(t.Context(), format, r, stem, Options{KeepExisting: true}))
		first := contents(t, Path(format, stem))
		must(t, Write(t.Context(), format, r, stem, Options{KeepExisting: true}))
		wantError(t, Write(t.Context(), format, r, stem, Options{KeepExisting: true, Flatten: true}), "--overwrite")
		if !maps.Equal(first, contents(t, Path(format, stem))) {
			t.Error("the earlier export changed")
		}
		must(t, Write(t.Context(), format, r, stem, Options{Flatten: true}))
		if maps.Equal(first, contents(t, Path(format, stem))) {
			t.Error("the earlier export was not replaced")
		}
	})
}

func TestUsersFilesAreNeverReplaced(t *testing.T) {
	r, stem := newFake(slab(axial, 2)), filepath.Join(t.TempDir(), "scan")
	must(t, Write(t.Context(), "nifti", r, stem, Options{}))
	theirs := filepath.Join(Path("nifti", stem), "lesion.nii.gz")
	must(t, os.WriteFile(theirs, nil, 0o666))
	wantError(t, Write(t.Context(), "nifti", r, stem, Options{}), "lesion.nii.gz")
	_, err := os.Stat(theirs)
	must(t, err)
}

func TestOnlyDICOMHoldsPatientDetails(t *testing.T) {
	named, nameless := newFake(slab(axial, 2)), newFake(slab(axial, 2))
	named.info.Header, named.info.PatientID = fullHeader, "fastmri-id"
	for _, format := range []string{"png", "nifti"} {
		if !maps.Equal(contents(t, exported(t, format, named, Options{})), contents(t, exported(t, format, nameless, Options{}))) {
			t.Errorf("%s depends on the header", format)
		}
	}
	checkNoIdentifier(t, exported(t, "html", named, Options{}))
}

func sheet(t *testing.T, r *fake) image.Image {
	t.Helper()
	decoded, err := png.Decode(strings.NewReader(contents(t, exported(t, "png", r, Options{}))[""]))
	must(t, err)
	return decoded
}

// A map at a given share of the tissue gets one colour, whatever the units or the rest of the map.
func TestSheetScaleIsRelativeToTissue(t *testing.T) {
	for _, c := range []struct{ tissue, share float64 }{{1e-4, 0.05}, {1e-4, 0.1}, {3e5, 0.1}, {1, 0.2}} {
		shown := sheet(t, fill(slab(axial, 1), 64, 48, func(result.Image, int, int) (float64, float64) { return c.tissue, c.share * c.tissue }))
		r, g, b, _ := shown.At(shown.Bounds().Dx()/2+50, shown.Bounds().Dy()/2).RGBA()
		want := picture.Heat()[int(255*c.share/picture.ScaleTop)]
		if math.Abs(float64(r>>8)-float64(want.R))+math.Abs(float64(g>>8)-float64(want.G))+math.Abs(float64(b>>8)-float64(want.B)) > 10 {
			t.Errorf("%+v is shown as (%d, %d, %d), want %v", c, r>>8, g>>8, b>>8, want)
		}
	}
}

func TestSheetStopsGrowing(t *testing.T) {
	if few, many := sheet(t, noisyDiscs(sheetImages, 8)), sheet(t, noisyDiscs(2000, 8)); few.Bounds() != many.Bounds() {
		t.Errorf("the sheet grew from %v to %v", few.Bounds(), many.Bounds())
	}
}

func TestFlattenRemovesShadingFromImageAndMap(t *testing.T) {
	const size = 96
	images := append(slab(axial, 1), slab(axial, 1)...)
	images[1].Repetition = 1
	inside := func(row, col int) bool { return math.Hypot(float64(row-size/2), float64(col-size/2)) < 44 }
	r := fill(images, size, size, func(im result.Image, row, col int) (float64, float64) {
		if !inside(row, col) {
			return 0.01, 0.001
		}
		value := (0.4 + 1.2*float64(col)/size) * (1 + 0.5*float64(im.Repetition))
		return value, 0.1 * value
	})
	v, err := openVolume(t.Context(), r, Options{Flatten: true})
	must(t, err)
	flat, uncertainty, err := v.source.Pixels(0)
	must(t, err)
	later, _, err := v.source.Pixels(1)
	must(t, err)
	var before, after []float32
	for i, x := range flat {
		if !inside(i/size, i%size) {
			if x > 0.05 {
				t.Fatalf("air rose to %v", x)
			}
			continue
		}
		before, after = append(before, r.image[0][i]), append(after, x)
		if math.Abs(float64(uncertainty[i]/x)-0.1)+math.Abs(float64(later[i]/x)-1.5) > 1e-4 {
			t.Fatalf("pixel %d: image %v, map %v and later image %v do not share a field", i, x, uncertainty[i], later[i])
		}
	}
	if was, is := slices.Max(before)/slices.Min(before), slices.Max(after)/slices.Min(after); was < 3 || is > 1.5 {
		t.Errorf("shading went from %.2f to %.2f", was, is)
	}
}
