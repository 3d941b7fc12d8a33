package picture

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"

	"golang.org/x/image/font"
)

// The canvas has one byte a pixel, which encodes several times faster than three. Its palette is
// a ramp of greys followed by the colour scale.
const (
	greys   = 160
	colours = 256 - greys
)

// Canvas is a black picture to draw images, maps and text on. It is not safe for concurrent use.
type Canvas struct {
	*image.Paletted
	faces map[float64]font.Face
}

// NewCanvas returns a black canvas.
func NewCanvas(width, height int) *Canvas {
	palette := make(color.Palette, 0, greys+colours)
	for i := range greys {
		y := uint8(Step(float32(i), greys-1, 256))
		palette = append(palette, color.RGBA{y, y, y, 255})
	}
	for i := range colours {
		palette = append(palette, Heat()[Step(float32(i), colours-1, 256)])
	}
	return &Canvas{image.NewPaletted(image.Rect(0, 0, width, height), palette), map[float64]font.Face{}}
}

// Grey fills r with an image, from black at 0 to white. Pixels are repeated, never interpolated,
// so r's sides must be whole multiples of the plane's.
func (c *Canvas) Grey(r image.Rectangle, p Plane, white float32) { c.fill(r, p, white, 0, greys) }

// Colour is Grey for a map, on the colour scale from 0 to top.
func (c *Canvas) Colour(r image.Rectangle, p Plane, top float32) { c.fill(r, p, top, greys, colours) }

func (c *Canvas) fill(r image.Rectangle, p Plane, top float32, first, steps int) {
	zoomX, zoomY := r.Dx()/p.Width, r.Dy()/p.Height
	for y := range p.Height {
		row := c.Pix[c.PixOffset(r.Min.X, r.Min.Y+y*zoomY):]
		for x, v := range p.Values[y*p.Width:][:p.Width] {
			index := uint8(first + Step(v, top, steps))
			for i := range zoomX {
				row[x*zoomX+i] = index
			}
		}
		for i := 1; i < zoomY; i++ {
			copy(row[i*c.Stride:], row[:r.Dx()])
		}
	}
}

// Ramp is a row of values that rise evenly from 0 to 1.
func Ramp(width int) Plane {
	p := Plane{Width: width, Height: 1, Values: make([]float32, width)}
	for x := range p.Values {
		p.Values[x] = float32(x) / float32(width-1)
	}
	return p
}

// ScaleTitle gives the colour scale's units.
const ScaleTitle = "Uncertainty, % of tissue intensity"

// Scale draws the colour scale in bar, with a line of text above it and another below.
func (c *Canvas) Scale(bar image.Rectangle) {
	c.Colour(bar, Ramp(bar.Dx()), 1)
	c.Text(bar.Min.X, bar.Min.Y-6, Style{Size: 12}, ScaleTitle)
	const ticks = 5
	for i := range ticks + 1 {
		x, label := bar.Min.X+i*(bar.Dx()-1)/ticks, fmt.Sprint(100*ScaleTop*float64(i)/ticks)
		if i == ticks {
			label = "≥" + label
		}
		for y := range 3 {
			c.SetColorIndex(x, bar.Max.Y+y, greys*2/3)
		}
		c.Text(x, bar.Max.Y+15, Style{Size: 11, Ink: Dim, Align: 0.5}, label)
	}
}

// Letters draws orientation letters just inside the edges of r.
func (c *Canvas) Letters(r image.Rectangle, l Letters) {
	style, middle := Style{Size: 13, Align: 0.5}, r.Min.Add(r.Max).Div(2)
	c.Text(r.Min.X+8, middle.Y+5, style, l.Left)
	c.Text(r.Max.X-8, middle.Y+5, style, l.Right)
	c.Text(middle.X, r.Min.Y+13, style, l.Top)
	c.Text(middle.X, r.Max.Y-4, style, l.Bottom)
}

// Encode writes the canvas as a PNG.
func (c *Canvas) Encode(w io.Writer) error {
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, c.Paletted)
}
