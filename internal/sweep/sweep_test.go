package sweep

import (
	"math"
	"slices"
	"testing"

	"snapmri/internal/phantom"
	"snapmri/internal/scantest"
	"snapmri/sense"
)

// The expected values are those of scipy.stats.t.interval.
func TestConfidenceIntervals(t *testing.T) {
	for geometric, want := range map[bool][3]float64{false: {3.75, -1.1759430, 8.6759430}, true: {2.8284271, 0.6810062, 11.7473241}} {
		e := estimate{geometric: geometric}
		for _, v := range []float64{1, 2, 4, 8} {
			e.add(v)
		}
		low, high, _ := e.interval()
		if got := [3]float64{e.value(), low, high}; !slices.EqualFunc(got[:], want[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
			t.Errorf("mean and interval are %v, want %v", got, want)
		}
	}
}

func TestWideIntervalsDoNotFlattenAPlot(t *testing.T) {
	e := &estimate{geometric: true}
	e.add(0.25)
	e.add(1.5)
	var line series
	line.add(4, e)
	g := newGraph("", "")
	g.logAxis([]float64{4}, "")
	g.draw("", 0, line)
	if g.svg(); g.Y.Min >= e.value() || g.Y.Max <= e.value() || g.Y.Max > 2*e.value() {
		t.Errorf("a mean of %v is shown from %v to %v", e.value(), g.Y.Min, g.Y.Max)
	}
}

func TestResynthesisKeepsTheImageAndThenTheNoiseHasItsSNR(t *testing.T) {
	full := phantom.Options{Height: 64, Width: 64, Slices: 1, Coils: 6, Oversampling: 2, Noise: 0.001}.Slice(0)
	clean, err := resynthesise(full)
	if err != nil {
		t.Fatal(err)
	}
	want, got := full.RootSumOfSquares(), clean.RootSumOfSquares()
	unit := slices.Max(want) / slices.Max(got)
	for i := range got {
		got[i] *= unit
	}
	if d := scantest.Distance(got, want); d > 0.03 {
		t.Errorf("the image moved by %.3f of its norm", d)
	}

	mask, err := sense.Mask("random", "a.h5", 64, 4, 0)
	if err != nil {
		t.Fatal(err)
	}
	y, noisy := clean.Undersample(mask), clean.Undersample(mask)
	addNoise(noisy, 20, 1, 0)
	var signal, noise float64
	for i, v := range y.KSpace {
		signal, noise = signal+abs2(v), noise+abs2(noisy.KSpace[i]-v)
	}
	if snr := 10 * math.Log10(signal/noise); math.Abs(snr-20) > 0.2 {
		t.Errorf("the input SNR is %.2f dB", snr)
	}
}
