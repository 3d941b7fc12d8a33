package sweep

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// series is a line of means with their confidence intervals.
type series struct {
	plotter.XYs
	plotter.YErrors
}

func (s *series) add(x float64, e *estimate) {
	if e != nil {
		low, high, _ := e.interval()
		s.XYs = append(s.XYs, plotter.XY{X: x, Y: e.value()})
		s.YErrors = append(s.YErrors, struct{ Low, High float64 }{e.value() - low, high - e.value()})
	}
}

// graph is a plot with its legend beside it.
type graph struct {
	*plot.Plot
	legend plot.Legend
	// values holds the heights of the lines, without their error bars.
	values []float64
}

func newGraph(x, y string) *graph {
	g := &graph{Plot: plot.New(), legend: plot.NewLegend()}
	g.X.Label.Text, g.Y.Label.Text, g.X.Label.Padding, g.Y.Label.Padding = x, y, 4, 6
	for _, style := range []*text.Style{&g.X.Label.TextStyle, &g.Y.Label.TextStyle, &g.X.Tick.Label, &g.Y.Tick.Label, &g.legend.TextStyle} {
		style.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 10}
	}
	g.X.Tick.Length, g.Y.Tick.Length, g.Y.Tick.Marker = 4, 4, plot.TickerFunc(roundTicks)
	g.legend.Top, g.legend.Left, g.legend.Padding = true, true, 4
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{228}
	g.Add(grid)
	return g
}

// roundTicks marks four to eight multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	power := math.Floor(math.Log10((high - low) / 8))
	step := math.Pow(10, power)
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 8 {
			step *= factor
		}
	}
	digits := max(0, -int(math.Floor(math.Log10(step)+1e-9)))
	for i := range 9 {
		v := (math.Ceil(low/step) + float64(i)) * step
		if v > high {
			break
		}
		ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'f', digits, 64)})
	}
	return ticks
}

// logAxis marks the ascending values on a logarithmic x axis.
func (g *graph) logAxis(values []float64, prefix string) {
	var ticks plot.ConstantTicks
	for _, v := range values {
		ticks = append(ticks, plot.Tick{Value: v, Label: fmt.Sprintf("%s%g", prefix, v)})
	}
	low, high := values[0], values[len(values)-1]
	margin := math.Pow(max(high/low, 1.5), 0.1)
	g.X.Scale, g.X.Tick.Marker, g.X.Min, g.X.Max = plot.LogScale{}, ticks, low/margin, high*margin
}

// dodge moves line k of n a little sideways, so that error bars do not hide each other.
func (g *graph) dodge(x float64, k, n int) float64 {
	return x * math.Pow(g.X.Max/g.X.Min, (float64(k)-float64(n-1)/2)*min(0.018, 0.1/float64(n)))
}

var grey = color.Gray{120}

// ink returns colour k of Okabe and Ito's, which people without full colour vision can tell apart.
func ink(k int) color.Color {
	rgb := [...]uint32{0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0x555555, 0xe69f00, 0x56b4e9}[k%7]
	return color.RGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 255}
}

func (g *graph) draw(name string, k int, s series) {
	if len(s.XYs) == 0 {
		return
	}
	shape := [...]draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{}}[k%5]
	line := &plotter.Line{XYs: s.XYs, LineStyle: draw.LineStyle{Color: ink(k), Width: 1.4}}
	points := &plotter.Scatter{XYs: s.XYs, GlyphStyle: draw.GlyphStyle{Color: ink(k), Radius: 2.8, Shape: shape}}
	g.Add(&plotter.YErrorBars{XYs: s.XYs, YErrors: s.YErrors, LineStyle: draw.LineStyle{Color: ink(k), Width: 0.6}, CapWidth: 4}, line, points)
	g.legend.Add(name, line, points)
	g.include(s.XYs)
}

// guide draws a dashed line. That of one point is level, across the whole plot.
func (g *graph) guide(name string, c color.Color, points plotter.XYs) {
	if len(points) == 0 {
		return
	}
	if len(points) == 1 {
		points = plotter.XYs{{X: g.X.Min, Y: points[0].Y}, {X: g.X.Max, Y: points[0].Y}}
	}
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: c, Width: 1, Dashes: []vg.Length{4, 3}}}
	g.Add(line)
	g.legend.Add(name, line)
	g.include(points)
}

func (g *graph) include(points plotter.XYs) {
	for _, p := range points {
		g.values = append(g.values, p.Y)
	}
}

// frame lets long error bars, as of two or three files, run off the plot rather than flatten its lines.
func (g *graph) frame() {
	if len(g.values) > 0 {
		low, high := slices.Min(g.values), slices.Max(g.values)
		room := max(high-low, math.Abs(high)/3) / 2
		g.Y.Min, g.Y.Max = max(g.Y.Min, low-room), min(g.Y.Max, high+room)
	}
}

func (g *graph) svg() []byte {
	const width, height, legend = 410, 250, 110 // points
	g.frame()
	svg := vgsvg.New(width, height)
	page := draw.New(svg)
	page.SetColor(color.White)
	page.Fill(page.Path())
	g.Draw(draw.Crop(page, 4, -legend-10, 4, -10))
	g.legend.Draw(draw.Crop(page, width-legend, 0, 0, -10))
	var b bytes.Buffer
	_, _ = svg.WriteTo(&b)
	// Arial has the same metrics, for machines without Liberation.
	return bytes.ReplaceAll(b.Bytes(), []byte("font-family:Liberation Sans"), []byte("font-family:Liberation Sans,Arial,sans-serif"))
}
