package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"snapmri/ismrmrd"
)

// Whatever the stored order, the corner that lies first along both screen axes must come first.
func TestRadiologicalView(t *testing.T) {
	for name, c := range map[string]struct {
		right, down [3]float64
		letters     Letters
	}{
		"axial":    {[3]float64{1, 0, 0}, [3]float64{0, 1, 0}, Letters{"R", "L", "A", "P"}},
		"coronal":  {[3]float64{1, 0, 0}, [3]float64{0, 0, -1}, Letters{"R", "L", "H", "F"}},
		"sagittal": {[3]float64{0, 1, 0}, [3]float64{0, 0, -1}, Letters{"A", "P", "H", "F"}},
		"tilted":   {[3]float64{1, 0, 0}, [3]float64{0, 0.8, 0.6}, Letters{"R", "L", "A", "P"}},
	} {
		for variant := range 8 {
			im := ismrmrd.Image{ReadDir: c.down, PhaseDir: c.right}
			if variant&4 != 0 {
				im.ReadDir, im.PhaseDir = c.right, c.down
			}
			for axis := range 3 {
				im.ReadDir[axis] *= float64(1 - 2*(variant&1))
				im.PhaseDir[axis] *= float64(1 - variant&2)
			}
			stored := make([]float32, 2*3)
			for i := range stored {
				for axis := range 3 {
					position := float64(i/3)*im.ReadDir[axis] + float64(i%3)*im.PhaseDir[axis]
					stored[i] += float32(position * (c.right[axis] + 10*c.down[axis]))
				}
			}
			v := Radiological(im)
			if p := v.Apply(stored, 2, 3); !slices.IsSorted(p.Values) || v.Letters() != c.letters {
				t.Errorf("%s, variant %d: shown as %v with letters %v", name, variant, p, v.Letters())
			}
		}
	}
}

func TestNoOrientationIsFlippedAndHasNoLetters(t *testing.T) {
	v := Radiological(ismrmrd.Image{})
	if p := v.Apply([]float32{1, 2, 3, 4}, 2, 2); !slices.Equal(p.Values, []float32{3, 4, 1, 2}) || v.Letters() != (Letters{}) {
		t.Errorf("shown as %v with letters %v", p, v.Letters())
	}
}

// lightness is CIE L*.
func lightness(c color.RGBA) float64 {
	linear := func(v uint8) float64 {
		x := float64(v) / 255
		if x <= 0.04045 {
			return x / 12.92
		}
		return math.Pow((x+0.055)/1.055, 2.4)
	}
	y := 0.2126*linear(c.R) + 0.7152*linear(c.G) + 0.0722*linear(c.B)
	if y < 0.008856 {
		return 903.3 * y
	}
	return 116*math.Cbrt(y) - 16
}

func TestHeatRisesEvenlyInLightness(t *testing.T) {
	for i, c := range Heat() {
		if want := 98 * float64(i) / 255; math.Abs(lightness(c)-want) > 1 {
			t.Errorf("colour %d has L* %.1f, want %.1f", i, lightness(c), want)
		}
	}
}

func TestTissueLevelIgnoresAirNoiseAndScale(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct{ scale, filled, floor float64 }{
		{1, 0.5, 0}, {1e-10, 0.5, 0.02}, {1e6, 0.05, 0.02}, {1, 1, 0}, {1, 0.5, 0.45},
	} {
		values := make([]float32, 20000)
		for i := range values {
			values[i] = float32(c.scale * c.floor * (0.9 + 0.2*random.Float64()))
			if random.Float64() < c.filled {
				values[i] = float32(c.scale * (0.95 + 0.1*random.Float64()))
			}
		}
		values[0] = float32(50 * c.scale)
		var h Histogram
		h.Add(values)
		l := h.Levels()
		air, tissue, white := float64(l.Air)/c.scale, float64(l.Tissue)/c.scale, float64(l.White)/c.scale
		if math.Abs(tissue-1) > 0.04 || math.Abs(white-1.5) > 0.06 || air < 1.1*c.floor || air > 0.95 {
			t.Errorf("%+v: air %.3f, tissue %.3f, white %.3f", c, air, tissue, white)
		}
	}
}

func TestCanvasEncodesGreysAndColours(t *testing.T) {
	c, p := NewCanvas(6, 4), Plane{Width: 3, Height: 1, Values: []float32{0, 2, 9}}
	c.Grey(image.Rect(0, 0, 6, 2), p, 2)
	c.Colour(image.Rect(0, 2, 6, 4), p, 2)
	var file bytes.Buffer
	if err := c.Encode(&file); err != nil {
		t.Fatal(err)
	}
	decoded, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	black, white := color.RGBA{A: 255}, color.RGBA{255, 255, 255, 255}
	want := [2][3]color.RGBA{{black, white, white}, {Heat()[0], Heat()[255], Heat()[255]}}
	for i := range 24 {
		if x, y := i%6, i/6; decoded.At(x, y) != want[y/2][x/2] {
			t.Errorf("pixel (%d, %d) is %v", x, y, decoded.At(x, y))
		}
	}
}
