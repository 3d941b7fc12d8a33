package export

import (
	"image"
	"image/color"
	"strings"

	"github.com/suyashkumar/dicom/pkg/tag"

	"snapmri/internal/picture"
)

// The overlay's layout, in pixels. All text stays outside the image.
const (
	overlayMinWidth = 400
	overlayMargin   = 20
	overlayHeader   = 40
	overlayFooter   = 106
)

// overlay is a Secondary Capture of the map over the image, with its scale and warnings burnt in.
func (w *dicomWriter) overlay(f *frame, grey, uncertainty picture.Plane) dataset {
	size := f.size()
	width := max(size.X+2*overlayMargin, overlayMinWidth)
	at := image.Rectangle{Max: size}.Add(image.Pt((width-size.X)/2, overlayHeader+overlayMargin))
	bottom := at.Max.Y + overlayMargin
	bar := image.Rect(width/2-150, bottom+28, width/2+150, bottom+40)

	c := picture.NewCanvas(width, bottom+overlayFooter)
	centred := func(y int, size float64, ink picture.Ink, text string) {
		c.Text(width/2, y, picture.Style{Size: size, Ink: ink, Align: 0.5}, text)
	}
	centred(17, 12, picture.Dim, strings.Join(append([]string{f.label()}, w.remarks(f)...), " · "))
	if f.Flagged {
		centred(35, 14, picture.Warning, flagged)
	}
	c.Letters(at.Inset(-overlayMargin), f.view.Letters())
	c.Scale(bar)
	centred(bottom+78, 14, picture.Bright, caution)
	centred(bottom+96, 12, picture.Dim, research)

	rgb := make([]byte, 3*len(c.Pix))
	for i, index := range c.Pix {
		if index != 0 {
			p := c.Palette[index].(color.RGBA)
			rgb[3*i], rgb[3*i+1], rgb[3*i+2] = p.R, p.G, p.B
		}
	}
	levels := f.series.levels
	tint(rgb, width, at, grey, uncertainty, levels.White, levels.Top())
	// The scale shows the colours as they look over mid-grey.
	ramp, ones := picture.Ramp(bar.Dx()), picture.Ramp(bar.Dx())
	for i := range ones.Values {
		ones.Values[i] = 1
	}
	tint(rgb, width, bar, ones, ramp, 2, 1)

	// The margins extend the frame's plane, so that a viewer can scroll this series with the others.
	shown := *f
	zoomX, zoomY := float64(size.X/f.width), float64(size.Y/f.height)
	shown.dx, shown.dy = f.dx/zoomX, f.dy/zoomY
	shown.origin = shown.at(-float64(at.Min.X)-(zoomX-1)/2, -float64(at.Min.Y)-(zoomY-1)/2)
	return planeAttributes(&shown).with(dataset{
		tag.SOPClassUID:               classSecondaryCapture,
		tag.ImageType:                 []string{"DERIVED", "SECONDARY"},
		tag.ConversionType:            "WSD", // made on a workstation
		tag.PatientOrientation:        "",
		tag.Rows:                      c.Rect.Dy(),
		tag.Columns:                   width,
		tag.SamplesPerPixel:           3,
		tag.PhotometricInterpretation: "RGB",
		tag.PlanarConfiguration:       0,
		tag.BitsAllocated:             8,
		tag.BitsStored:                8,
		tag.HighBit:                   7,
		tag.PixelRepresentation:       0,
		tag.PixelData:                 rgb,
	})
}

// tint fills r, in a picture of the given width, with the map over the image. The colour fades
// out towards zero, so that anatomy shows plainly where it is certain.
func tint(rgb []byte, width int, r image.Rectangle, grey, uncertainty picture.Plane, white, top float32) {
	const opaque = 205 // of 256, reached at four fifths of the scale
	heat := picture.Heat()
	zoomX, zoomY := r.Dx()/grey.Width, r.Dy()/grey.Height
	for y := range r.Dy() {
		row, from := rgb[3*((r.Min.Y+y)*width+r.Min.X):][:0], y/zoomY*grey.Width
		for i := from; i < from+grey.Width; i++ {
			level := picture.Step(uncertainty.Values[i], top, len(heat))
			alpha := min(level, opaque)
			base := picture.Step(grey.Values[i], white, 256) * (256 - alpha)
			mix := func(c uint8) byte { return byte((base + alpha*int(c)) >> 8) }
			for range zoomX {
				row = append(row, mix(heat[level].R), mix(heat[level].G), mix(heat[level].B))
			}
		}
	}
}
