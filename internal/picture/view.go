// Package picture shows images and uncertainty maps the same way everywhere: in the radiological
// view, on one grey window and one colour scale, on a canvas that encodes quickly.
package picture

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"snapmri/ismrmrd"
)

// Plane is an image as shown, with the value of column x and row y at y*Width + x.
type Plane struct {
	Width, Height int
	Values        []float32
}

// View is the transposition and flips that bring a stored image nearest to the radiological view.
type View struct {
	// Transpose puts the readout across the screen. The flips apply afterwards.
	Transpose, FlipX, FlipY bool
	// Oriented is false when the scan does not say how it lies. It is then shown flipped top to
	// bottom, as is usual for fastMRI, and Right and Down are those of an axial image.
	Oriented bool
	// Right and Down are the screen's axes as orthogonal unit vectors in LPS.
	Right, Down r3.Vec
}

// Vec converts a position or direction.
func Vec(a [3]float64) r3.Vec { return r3.Vec{X: a[0], Y: a[1], Z: a[2]} }

// Radiological returns the view of an image.
func Radiological(im ismrmrd.Image) View {
	left, posterior, inferior := r3.Vec{X: 1}, r3.Vec{Y: 1}, r3.Vec{Z: -1}
	read, phase := r3.Unit(Vec(im.ReadDir)), r3.Unit(Vec(im.PhaseDir))
	// A zero direction gives NaN here.
	if !(math.Abs(r3.Dot(read, phase)) < 0.01) {
		return View{FlipY: true, Right: left, Down: posterior}
	}
	normal := r3.Cross(read, phase)
	phase = r3.Unit(r3.Cross(normal, read))

	right, down := left, posterior // axial
	switch x, y, z := math.Abs(normal.X), math.Abs(normal.Y), math.Abs(normal.Z); {
	case x > max(y, z): // sagittal
		right, down = posterior, inferior
	case y > z: // coronal
		down = inferior
	}
	fit := func(a, b r3.Vec) float64 { return math.Abs(r3.Dot(a, right)) + math.Abs(r3.Dot(b, down)) }
	v := View{Oriented: true, Right: phase, Down: read}
	if fit(read, phase) > fit(phase, read) {
		v.Transpose, v.Right, v.Down = true, read, phase
	}
	if r3.Dot(v.Right, right) < 0 {
		v.FlipX, v.Right = true, r3.Scale(-1, v.Right)
	}
	if r3.Dot(v.Down, down) < 0 {
		v.FlipY, v.Down = true, r3.Scale(-1, v.Down)
	}
	return v
}

// Apply returns a copy of a stored image, which has its values at row*width + col, in this view.
func (v View) Apply(stored []float32, height, width int) Plane {
	p := Plane{Width: width, Height: height, Values: make([]float32, len(stored))}
	start, stepX, stepY := 0, 1, width
	if v.Transpose {
		p.Width, p.Height, stepX, stepY = height, width, width, 1
	}
	if v.FlipX {
		start, stepX = start+(p.Width-1)*stepX, -stepX
	}
	if v.FlipY {
		start, stepY = start+(p.Height-1)*stepY, -stepY
	}
	for y := range p.Height {
		row, from := p.Values[y*p.Width:][:p.Width], start+y*stepY
		for x := range row {
			row[x] = stored[from+x*stepX]
		}
	}
	return p
}

// Letters names the side of the patient at each edge of the screen: R, L, A, P, H or F.
type Letters struct{ Left, Right, Top, Bottom string }

// Letters are empty unless the view is oriented.
func (v View) Letters() (l Letters) {
	if v.Oriented {
		l.Left, l.Right = ends(v.Right)
		l.Top, l.Bottom = ends(v.Down)
	}
	return l
}

// ends names where a direction comes from and where it leads.
func ends(d r3.Vec) (from, to string) {
	largest := 0.0
	for axis, part := range []float64{d.X, d.Y, d.Z} {
		if math.Abs(part) > largest {
			largest, from, to = math.Abs(part), "RAF"[axis:axis+1], "LPH"[axis:axis+1]
			if part < 0 {
				from, to = to, from
			}
		}
	}
	return from, to
}
