package sweep

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"snapmri/internal/batch"
	"snapmri/internal/metrics"
)

// column is a figure as tables show it.
type column struct {
	figure string
	// Title heads it on the page, and short on the terminal, which leaves it out if that is empty.
	Title, short string
	format       string
}

var (
	qualityColumns = []column{
		{metrics.PSNR, "PSNR, dB", "PSNR", "%.2f"},
		{metrics.SSIM, "SSIM", "SSIM", "%.4f"},
		{metrics.NMSE, "NMSE", "NMSE", "%.5f"},
		{metrics.PSNR + metrics.InAnatomy, "PSNR in anatomy", "anatomy", "%.2f"},
		{metrics.SSIM + metrics.InAnatomy, "SSIM in anatomy", "", "%.4f"},
		{metrics.NMSE + metrics.InAnatomy, "NMSE in anatomy", "", "%.5f"},
		{seconds, "Seconds per slice", "s/slice", "%.3f"},
	}
	trustColumns = []column{
		{metrics.PixelRatio, "Pixel ratio", "pixel", "%.2f"},
		{metrics.RegionRatio, "Region ratio", "region", "%.2f"},
		{metrics.Coverage(90), "90% coverage", "cover", "%.3f"},
		{metrics.Rank, "Rank", "rank", "%.2f"},
		{misfit, "Misfit, σ", "misfit", "%.2f"},
		{metrics.Gain, "Gain, dB", "gain", "%.2f"},
		{metrics.GainTheory, "Gain in theory", "theory", "%.2f"},
	}
)

// entry is a figure in words. Interval is empty without one, and both are empty without the figure.
type entry struct{ Mean, Interval string }

func (c column) of(m *means) entry {
	e := m.figures[c.figure]
	if e == nil {
		return entry{}
	}
	text := entry{Mean: fmt.Sprintf(c.format, e.value())}
	if low, high, ok := e.interval(); ok && e.geometric {
		text.Interval = fmt.Sprintf(c.format+" to "+c.format, low, high)
	} else if ok {
		text.Interval = fmt.Sprintf("± "+c.format, (high-low)/2)
	}
	return text
}

// Partial says that files are missing, or is empty.
func (s *Summary) Partial() string {
	if len(s.Missing) == 0 {
		return ""
	}
	return fmt.Sprintf("Partial report: %d of %d files are not scored yet. Run the other shards, or the same command again.",
		len(s.Missing), len(s.Missing)+len(s.Scored)+len(s.Failed))
}

const legend = `
anatomy: PSNR inside it. pixel, region: squared error expected over found, ideally 1. cover: of the 90% interval.
rank: correlation of map and error. misfit: in σ. gain: dB over one draw.
`

// WriteTable prints the means over all files.
func (s *Summary) WriteTable(out io.Writer) error {
	shown := slices.DeleteFunc(slices.Concat(qualityColumns, trustColumns), func(c column) bool { return c.short == "" })
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for k, row := range s.Overall.Rows {
		if row.files() == 0 {
			continue
		}
		if k%len(s.Settings.methods()) == 0 {
			_, _ = fmt.Fprintf(w, "\n%v: mean of %s\nmethod", row.trial, count(row.files(), "file"))
			for _, c := range shown {
				_, _ = fmt.Fprint(w, "\t", c.short)
			}
			_, _ = fmt.Fprintln(w)
		}
		_, _ = fmt.Fprint(w, row.method)
		for _, c := range shown {
			_, _ = fmt.Fprint(w, "\t", c.of(row).Mean)
		}
		_, _ = fmt.Fprintln(w)
	}
	_ = w.Flush()
	b.WriteString(legend)
	if len(s.Seen) > 0 {
		fmt.Fprintf(&b, "\nThe model was trained or calibrated on %s.\n", batch.Printable(strings.Join(s.Seen, ", ")))
	}
	var err error
	for line := range strings.Lines(b.String()) {
		_, err = fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
	return err
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
