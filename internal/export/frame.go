package export

import (
	"fmt"
	"image"
	"math"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"snapmri/internal/picture"
	"snapmri/internal/result"
)

// frame is one image of the result as it is shown.
type frame struct {
	result.Image
	// index is the image's place in the result.
	index  int
	series *series
	// time counts the series' phases and repetitions, and place the slices of one time, from 0.
	time, place int

	view          picture.View
	width, height int
	// dx and dy are the distances between columns and between rows. Lengths are in millimetres,
	// and 1 when unknown.
	dx, dy, thickness float64
	// origin is the centre of the top left pixel in LPS.
	origin r3.Vec
}

// newFrame places an image. One with no orientation lies in a nominal axial stack of the given
// number of slices, centred as NIfTI readers centre a file that has no coordinates.
func newFrame(info *result.Info, index, slices int) *frame {
	f := &frame{Image: info.Images[index], index: index, width: info.Width, height: info.Height}
	f.view = picture.Radiological(f.Image.Image)
	f.dy, f.dx, f.thickness = length(f.Spacing[0]), length(f.Spacing[1]), length(f.Spacing[2])
	if f.view.Transpose {
		f.width, f.height, f.dx, f.dy = f.height, f.width, f.dy, f.dx
	}
	f.origin = picture.Vec(f.Position)
	x, y := centrePixel(f.width, f.view.FlipX), centrePixel(f.height, f.view.FlipY)
	if !f.view.Oriented {
		f.origin = r3.Vec{Z: (float64(f.Slice) - float64(slices-1)/2) * f.thickness}
		x, y = float64(f.width-1)/2, float64(f.height-1)/2
	}
	f.origin = f.at(-x, -y)
	return f
}

func length(mm float64) float64 {
	if mm > 0 && !math.IsInf(mm, 1) {
		return mm
	}
	return 1
}

// centrePixel is where stored pixel n/2 is shown.
func centrePixel(n int, flipped bool) float64 {
	if flipped {
		return float64(n - 1 - n/2)
	}
	return float64(n / 2)
}

// at returns the position of column x and row y.
func (f *frame) at(x, y float64) r3.Vec {
	return r3.Add(f.origin, r3.Add(r3.Scale(x*f.dx, f.view.Right), r3.Scale(y*f.dy, f.view.Down)))
}

// normal follows from the axes as shown: a scan's own slice direction may be its opposite.
func (f *frame) normal() r3.Vec { return r3.Cross(f.view.Right, f.view.Down) }

// depth is the distance from the isocentre along the normal.
func (f *frame) depth() float64 { return r3.Dot(f.origin, f.normal()) }

// parallel reports whether two frames have the same axes and pixels.
func (f *frame) parallel(g *frame) bool {
	const tolerance = 1e-4
	return f.view.Oriented == g.view.Oriented && f.width == g.width &&
		r3.Norm(r3.Sub(f.view.Right, g.view.Right))+r3.Norm(r3.Sub(f.view.Down, g.view.Down)) < tolerance &&
		math.Abs(f.dx-g.dx)+math.Abs(f.dy-g.dy) < tolerance
}

// size is the frame's size in a picture. Each pixel is repeated a whole number of times, so that
// a small matrix is legible and oblong pixels keep roughly their shape.
func (f *frame) size() image.Point {
	const legible, largest = 256, 1024
	wide, high := float64(f.width)*f.dx, float64(f.height)*f.dy
	fine := min(f.dx, f.dy)
	perMM := min(math.Ceil(legible*fine/max(wide, high))/fine, largest/max(wide, high))
	repeat := func(mm float64) int { return max(1, int(math.Round(mm*perMM))) }
	return image.Pt(f.width*repeat(f.dx), f.height*repeat(f.dy))
}

// label names the frame, counting from 1.
func (f *frame) label() string {
	words := []string{fmt.Sprint("Slice ", f.place+1)}
	if f.series.times > 1 {
		words = append(words, fmt.Sprint("time ", f.time+1))
	}
	return strings.Join(append(words, f.series.words...), ", ")
}
