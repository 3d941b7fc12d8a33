package export

import (
	"fmt"
	"image"
	"math"
	"strings"

	"snapmri/internal/picture"
)

// A sheet shows at most this many images and about this many pixels.
const (
	sheetImages = 48
	sheetPixels = 16 << 20
)

// The sheet's layout, in pixels.
const (
	sheetMargin   = 24
	sheetHeader   = 90
	sheetFooter   = 54
	sheetCaption  = 22
	sheetGap      = 24
	sheetSeam     = 6 // between an image and its map
	sheetMinWidth = 680
	sheetScale    = 250
)

// writeSheet draws each image beside its map. No text from the scan, not even its name, goes on it.
func writeSheet(path string, v *volume) error {
	// A cell holds one image and its map, under a caption.
	cell := image.Pt(2*256, 0)
	for _, f := range v.frames {
		size := f.size()
		cell = image.Pt(max(cell.X, 2*size.X+sheetSeam), max(cell.Y, size.Y))
	}
	count := min(len(v.frames), sheetImages, max(1, sheetPixels/(cell.X*cell.Y)))
	pitch := cell.Add(image.Pt(sheetGap, sheetCaption+sheetGap))
	columns := min(count, max(1, int(math.Round(math.Sqrt(1.3*float64(count*pitch.Y)/float64(pitch.X))))))
	rows := (count + columns - 1) / columns
	content := columns*pitch.X - sheetGap
	width := max(content+2*sheetMargin, sheetMinWidth)
	c := picture.NewCanvas(width, sheetHeader+rows*pitch.Y+sheetFooter)

	drawSheetText(c, v, count)
	for i := range count {
		f := v.frames[(2*i+1)*len(v.frames)/(2*count)]
		corner := image.Pt((width-content)/2+i%columns*pitch.X, sheetHeader+i/columns*pitch.Y+sheetCaption)
		if err := drawCell(c, image.Rectangle{corner, corner.Add(cell)}, v, f); err != nil {
			return err
		}
	}
	return writeFile(path, c.Encode)
}

func drawSheetText(c *picture.Canvas, v *volume, shown int) {
	flags, accel := v.summary()
	facts := append([]string{fmt.Sprintf("True acceleration ×%.1f", accel)}, v.remarks(v.frames[0])...)
	title := "Image and uncertainty"
	if shown < len(v.frames) {
		title += fmt.Sprintf(", %d of %d", shown, len(v.frames))
	}
	size := c.Bounds().Max
	c.Text(sheetMargin, 36, picture.Style{Size: 20}, title)
	c.Text(sheetMargin, 57, picture.Style{Size: 12, Ink: picture.Dim}, strings.Join(facts, " · "))
	if flags > 0 {
		c.Text(sheetMargin, 76, picture.Style{Size: 12, Ink: picture.Warning}, fmt.Sprintf("Flagged: %d of %d", flags, len(v.frames)))
	}
	c.Scale(image.Rect(size.X-sheetMargin-sheetScale, 36, size.X-sheetMargin, 48))
	c.Text(sheetMargin, size.Y-42, picture.Style{Size: 13, Ink: picture.Dim}, meaning)
	c.Text(sheetMargin, size.Y-22, picture.Style{Size: 13, Ink: picture.Dim}, caution+" "+research)
}

func drawCell(c *picture.Canvas, cell image.Rectangle, v *volume, f *frame) error {
	grey, uncertainty, err := v.planes(f)
	if err != nil {
		return err
	}
	levels, size := f.series.levels, f.size()
	right := image.Rectangle{Max: size}.Add(image.Pt(cell.Min.X+(cell.Dx()+sheetSeam)/2, cell.Min.Y))
	left := right.Sub(image.Pt(size.X+sheetSeam, 0))
	c.Grey(left, grey, levels.White)
	c.Colour(right, uncertainty, levels.Top())
	c.Letters(left, f.view.Letters())

	c.Text(cell.Min.X, cell.Min.Y-8, picture.Style{Size: 13}, f.label())
	style := picture.Style{Size: 12, Ink: picture.Dim, Align: 1}
	text := fmt.Sprintf("mean %.1f%%", 100*levels.Share(grey.Values, uncertainty.Values))
	if f.Flagged {
		style.Ink, text = picture.Warning, flagged+" · "+text
	}
	c.Text(cell.Max.X, cell.Min.Y-8, style, text)
	return nil
}
