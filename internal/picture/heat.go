package picture

import (
	"image/color"
	"sync"

	"gonum.org/v1/plot/palette/moreland"
)

// Heat returns the 256 colours of the uncertainty scale, from black through purple and orange to
// pale yellow. Perceived lightness rises evenly, so it also reads in grey and without colour vision.
func Heat() *[256]color.RGBA { return heat() }

var heat = sync.OnceValue(func() *[256]color.RGBA {
	// Every 32nd colour of Inferno, by Nathaniel Smith and Stéfan van der Walt (CC0).
	var controls []color.Color
	for _, rgb := range []uint32{0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4} {
		controls = append(controls, color.RGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 255})
	}
	scale, err := moreland.NewLuminance(controls)
	if err != nil {
		panic(err) // The controls are fixed, and rise in lightness.
	}
	colours := new([256]color.RGBA)
	for i, c := range scale.Palette(len(colours)).Colors() {
		colours[i] = color.RGBAModel.Convert(c).(color.RGBA)
	}
	return colours
})

// Step returns which of n even steps from 0 to top is nearest to a magnitude.
func Step(value, top float32, n int) int { return int(min(value/top, 1)*float32(n-1) + 0.5) }
