package sweep

import (
	"fmt"
	"image/color"
	"path"

	"gonum.org/v1/plot/plotter"

	"snapmri/internal/metrics"
)

// chart is a plot of means over all files. No text from a file goes on it.
type chart struct {
	// File is its path in the report's folder.
	File, Title string
	SVG         []byte
}

// charts returns the plots of each protocol.
func (s *Summary) charts() (all [][]chart) {
	for _, p := range s.Settings.protocols() {
		suffix := ""
		if p.mask != "" {
			suffix += "-" + p.mask
		}
		if p.noisy {
			suffix += fmt.Sprint("-snr", p.snr)
		}
		var charts []chart
		add := func(name, title string, g *graph) {
			charts = append(charts, chart{path.Join(plotsFolder, name+suffix+".svg"), title, g.svg()})
		}
		add("psnr-accel", "PSNR against acceleration", s.quality(p, metrics.PSNR, "PSNR (dB)"))
		add("ssim-accel", "SSIM against acceleration", s.quality(p, metrics.SSIM, "SSIM"))
		add("psnr-draws", "PSNR against the number of draws averaged", s.psnrByDraws(p))
		add("gain-draws", "Gain from averaging, inside the anatomy", s.gain(p))
		add("ratio-accel", "Calibration of snapmri against acceleration", s.ratios(p))
		add("coverage", "Coverage of snapmri's intervals", s.coverage(p))
		all = append(all, charts)
	}
	return all
}

// curve is a figure of a method.
type curve struct {
	name string
	method
	figure string
}

func (s *Summary) byAccel(p protocol, label string, curves []curve) *graph {
	g := newGraph("Acceleration", label)
	g.logAxis(s.Settings.Accels, "×")
	for k, c := range curves {
		var line series
		for _, accel := range s.Settings.Accels {
			line.add(g.dodge(accel, k, len(curves)), s.Overall.find(cell{trial{p, accel}, c.method}, c.figure))
		}
		g.draw(c.name, k, line)
	}
	return g
}

func (s *Summary) quality(p protocol, figure, label string) *graph {
	var curves []curve
	product := s.Settings.product()
	for _, m := range []method{product, {name: regressor}, {average, product.draws}, {name: tikhonov}, {name: zeroFilled}} {
		curves = append(curves, curve{m.String(), m, figure})
	}
	g := s.byAccel(p, label, curves)
	if figure == metrics.SSIM {
		g.Y.Max = min(g.Y.Max, 1)
	}
	return g
}

func (s *Summary) ratios(p protocol) *graph {
	product := s.Settings.product()
	g := s.byAccel(p, "Squared error, expected / found", []curve{{"per pixel", product, metrics.PixelRatio}, {"per region", product, metrics.RegionRatio}})
	g.guide("calibrated", grey, plotter.XYs{{Y: 1}})
	g.Y.Min, g.Y.Max = 0, 1.1*g.Y.Max
	return g
}

// byDraws plots a figure of the plain averages. For each acceleration, guide adds what to compare it with.
func (s *Summary) byDraws(p protocol, figure, label string, guide func(g *graph, t trial, c color.Color)) *graph {
	g := newGraph("Draws averaged", label)
	var counts []float64
	for _, draws := range s.Settings.Draws {
		counts = append(counts, float64(draws))
	}
	g.logAxis(counts, "")
	for k, accel := range s.Settings.Accels {
		line := s.averages(trial{p, accel}, figure)
		for i := range line.XYs {
			line.XYs[i].X = g.dodge(line.XYs[i].X, k, len(s.Settings.Accels))
		}
		g.draw(fmt.Sprintf("snap at ×%g", accel), k, line)
		guide(g, trial{p, accel}, ink(k))
	}
	return g
}

func (s *Summary) averages(t trial, figure string) (line series) {
	for _, draws := range s.Settings.Draws {
		line.add(float64(draws), s.Overall.find(cell{t, method{average, draws}}, figure))
	}
	return line
}

func (s *Summary) psnrByDraws(p protocol) *graph {
	return s.byDraws(p, metrics.PSNR, "PSNR (dB)", func(g *graph, t trial, c color.Color) {
		if e := s.Overall.find(cell{t, s.Settings.product()}, metrics.PSNR); e != nil {
			g.guide(fmt.Sprintf("snapmri at ×%g", t.accel), c, plotter.XYs{{Y: e.value()}})
		}
	})
}

func (s *Summary) gain(p protocol) *graph {
	return s.byDraws(p, metrics.Gain, "PSNR over one draw (dB)", func(g *graph, t trial, c color.Color) {
		g.guide(fmt.Sprintf("theory at ×%g", t.accel), c, s.averages(t, metrics.GainTheory).XYs)
	})
}

func (s *Summary) coverage(p protocol) *graph {
	g := newGraph("Level of the interval", "Share of the anatomy inside it")
	for k, accel := range s.Settings.Accels {
		var line series
		for _, level := range metrics.Levels {
			line.add(float64(level)/100, s.Overall.find(cell{trial{p, accel}, s.Settings.product()}, metrics.Coverage(level)))
		}
		g.draw(fmt.Sprintf("×%g", accel), k, line)
	}
	g.guide("calibrated", grey, plotter.XYs{{}, {X: 1, Y: 1}})
	g.X.Min, g.X.Max, g.Y.Min, g.Y.Max = 0, 1, 0, 1
	g.X.Tick.Marker = g.Y.Tick.Marker
	return g
}
