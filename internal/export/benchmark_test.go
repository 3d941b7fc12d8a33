package export

import (
	"fmt"
	"testing"
)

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
