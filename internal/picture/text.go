package picture

import (
	"image"
	"sync"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// Ink is the colour of text.
type Ink int

// The inks.
const (
	Bright Ink = iota
	Dim
	Warning
)

// inks gives each ink's run of the palette, which starts at black so that edges blend.
var inks = [...]struct{ first, steps int }{Bright: {0, greys * 15 / 16}, Dim: {0, greys * 2 / 3}, Warning: {greys, colours * 7 / 8}}

// Style is how text is set.
type Style struct {
	// Size is the font's, in pixels.
	Size float64
	Ink  Ink
	// Align is the share of the text that lies left of its position: 0.5 centres it.
	Align float64
}

// Text draws one line with its baseline at y. It is meant for a dark background.
func (c *Canvas) Text(x, y int, s Style, text string) {
	d := font.Drawer{Face: c.face(s.Size), Src: image.Opaque}
	d.Dot = fixed.P(x-int(s.Align*float64(d.MeasureString(text).Round())), y)
	b, _ := d.BoundString(text)
	mask := image.NewAlpha(image.Rect(b.Min.X.Floor(), b.Min.Y.Floor(), b.Max.X.Ceil(), b.Max.Y.Ceil()))
	d.Dst = mask
	d.DrawString(text)
	ink := inks[s.Ink]
	for i, alpha := range mask.Pix {
		if alpha > 0 {
			c.SetColorIndex(mask.Rect.Min.X+i%mask.Stride, mask.Rect.Min.Y+i/mask.Stride, uint8(ink.first+Step(float32(alpha), 255, ink.steps)))
		}
	}
}

func (c *Canvas) face(size float64) font.Face {
	if c.faces[size] == nil {
		face, err := opentype.NewFace(typeface(), &opentype.FaceOptions{Size: size, DPI: 72, Hinting: font.HintingFull})
		if err != nil {
			panic(err)
		}
		c.faces[size] = face
	}
	return c.faces[size]
}

var typeface = sync.OnceValue(func() *opentype.Font {
	f, err := opentype.Parse(gomedium.TTF)
	if err != nil {
		panic(err) // The font is compiled in.
	}
	return f
})
