package export

import (
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
)

var (
	//go:embed viewer/page.html
	viewerPage string
	//go:embed viewer/style.css
	viewerStyle string
	//go:embed viewer/data.js
	viewerData string
	//go:embed viewer/paint.js
	viewerPaint string
	//go:embed viewer/controls.js
	viewerControls string
)

const (
	// viewerBytes bounds the embedded pixels, at 4 bytes a pixel and 1 more for each draw, to what a browser can hold.
	viewerBytes = 512 << 20
	viewerDraws = 64
)

// writeViewer puts the draws after the script, so that the page works while they load.
func writeViewer(path string, v *volume) error {
	pixels := len(v.frames) * v.info.Height * v.info.Width
	room := viewerBytes/pixels - 4
	if room < 0 {
		return fmt.Errorf("%d million pixels are too many for a browser; export DICOM or NIfTI instead", pixels/1e6)
	}
	draws := min(v.info.Draws, viewerDraws, room)
	if draws < 2 {
		draws = 0
	}
	return writeFile(path, func(w io.Writer) error {
		if _, err := fmt.Fprintf(w, "%s<style>\n%s</style>\n", viewerPage, viewerStyle); err != nil {
			return err
		}
		means, err := writePixelBlocks(w, v)
		if err != nil {
			return err
		}
		// Marshal escapes <, so no text can end the element.
		description, err := json.Marshal(describeScan(v, means, draws))
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(w, "<script type=\"application/json\" id=\"scan\">%s</script>\n<script>\n%s\n%s\n%s</script>\n",
			description, viewerData, viewerPaint, viewerControls)
		if err == nil && draws > 0 {
			err = writeDrawBlocks(w, v, draws)
		}
		if err == nil {
			_, err = io.WriteString(w, "</body>\n</html>\n")
		}
		return err
	})
}

func writeBlock(w io.Writer, kind string, f *frame, data []byte) error {
	const end = "</script>\n"
	text := fmt.Appendf(nil, `<script type="application/octet-stream" id="%s%d">`, kind, f.index)
	text = slices.Grow(text, base64.StdEncoding.EncodedLen(len(data))+len(end))
	_, err := w.Write(append(base64.StdEncoding.AppendEncode(text, data), end...))
	return err
}

// writePixelBlocks stores each image and then its map as a float32 step, in percent of tissue,
// followed by a uint16 multiple of it for each pixel. It returns the mean uncertainties, by index.
func writePixelBlocks(w io.Writer, v *volume) (means []float64, err error) {
	means = make([]float64, len(v.frames))
	var data []byte
	for _, f := range v.frames {
		image, uncertainty, err := v.planes(f)
		if err != nil {
			return nil, err
		}
		means[f.index] = 100 * f.series.levels.Share(image.Values, uncertainty.Values)
		data = data[:0]
		for _, values := range [][]float32{image.Values, uncertainty.Values} {
			top := largest(values)
			data = appendFloat(data, top/f.series.levels.Tissue*100/math.MaxUint16)
			data = appendSteps(data, values, top, math.MaxUint16)
		}
		if err := writeBlock(w, "pixels", f, data); err != nil {
			return nil, err
		}
	}
	return means, nil
}
