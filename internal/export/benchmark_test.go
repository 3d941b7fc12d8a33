package export

import (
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
	run("png-flattened", "png", Options{Flatten: true})
}
