package export

import (
	"fmt"
	"path/filepath"
	"testing"
)

// BenchmarkFortySlices exports 40 slices of 320 x 320 from memory to disk.
func BenchmarkFortySlices(b *testing.B) {
	r := noisyDiscs(40, 320)
	run := func(name, format string, o Options) {
		b.Run(name, func(b *testing.B) {
			stem := filepath.Join(b.TempDir(), "scan")
			for b.Loop() {
				must(b, Write(b.Context(), format, r, stem, o))
			}
		})
	}
	for _, format := range Formats() {
		run(format, format, Options{})
	}
	run("dicom-parametric-flattened", "dicom", Options{ParametricMap: true, Flatten: true})
	r.info.Draws = 16
	run("html-16-draws", "html", Options{})
}

// BenchmarkViewerOpens times a running Chromium from navigation to a page that is painted and fully loaded.
func BenchmarkViewerOpens(b *testing.B) {
	r, p := noisyDiscs(40, 320), openBrowser(b)
	for _, r.info.Draws = range []int{0, 16} {
		path := exported(b, "html", r, Options{})
		b.Run(fmt.Sprint(r.info.Draws, "-draws"), func(b *testing.B) {
			for b.Loop() {
				p.open(path)
				p.wantText("slice-value", "21 / 40")
			}
		})
	}
}
