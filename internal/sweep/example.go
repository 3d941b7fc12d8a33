package sweep

import (
	"image"
	"io"

	"snapmri/internal/picture"
	"snapmri/ismrmrd"
	"snapmri/recon"
)

// An example has at most exampleRows rows, and enlarges its images to about examplePanel pixels.
const (
	exampleRows  = 8
	examplePanel = 256
)

// example shows one image under the first trials: reference, reconstruction, error and uncertainty.
type example struct {
	levels  picture.Levels
	letters picture.Letters
	labels  []string
	rows    [][4]picture.Plane
}

func (e *example) add(t trial, place ismrmrd.Image, reference []float32, r *recon.Result) {
	view := picture.Radiological(place)
	if len(e.rows) == 0 {
		var h picture.Histogram
		h.Add(reference)
		e.levels, e.letters = h.Levels(), view.Letters()
	}
	if len(e.rows) == exampleRows {
		return
	}
	miss := make([]float32, len(reference))
	for i, v := range reference {
		miss[i] = max(r.Image[i]-v, v-r.Image[i])
	}
	var row [4]picture.Plane
	for k, pixels := range [][]float32{reference, r.Image, miss, r.Uncertainty} {
		row[k] = view.Apply(pixels, r.Height, r.Width)
	}
	e.labels, e.rows = append(e.labels, t.String()), append(e.rows, row)
}

// encode writes a PNG. The images share one grey window, and error and uncertainty one colour scale.
func (e *example) encode(w io.Writer) error {
	const margin, gap, header, caption, bar = 16, 6, 56, 46, 250
	first := e.rows[0][0]
	zoom := max(1, (examplePanel+first.Width/2)/max(first.Width, first.Height/2))
	size := image.Pt(first.Width, first.Height).Mul(zoom)
	pitch := image.Pt(max(size.X, examplePanel*3/4)+gap, size.Y+caption+gap)
	width := 2*margin + 4*pitch.X - gap
	c := picture.NewCanvas(width, header+len(e.rows)*pitch.Y+margin)
	c.Scale(image.Rect(width-margin-bar-8, 28, width-margin-8, 38))
	dim := picture.Style{Size: 12, Ink: picture.Dim}
	c.Text(margin, 28, dim, "The error is on the uncertainty's scale.")
	if e.letters == (picture.Letters{}) {
		c.Text(margin, 45, dim, "Left and right unknown.")
	}
	for y, row := range e.rows {
		c.Text(margin, header+y*pitch.Y+20, picture.Style{Size: 15}, e.labels[y])
		for x, title := range []string{"Reference", "Reconstruction", "Error", "Uncertainty"} {
			panel := image.Rectangle{Max: size}.Add(image.Pt(margin+x*pitch.X, header+caption+y*pitch.Y))
			c.Text(panel.Min.X, panel.Min.Y-7, dim, title)
			if x < 2 {
				c.Grey(panel, row[x], e.levels.White)
				c.Letters(panel, e.letters)
			} else {
				c.Colour(panel, row[x], e.levels.Top())
			}
		}
	}
	return c.Encode(w)
}
