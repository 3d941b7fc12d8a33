package snap

import "snapmri/internal/graph"

// Meter turns an image x into the magnitude that a reader sees: √(Σ Weight x² + Floor) in each pixel.
type Meter struct {
	Weight, Floor *graph.Node
	// Least is the smallest uncertainty: the noise of that magnitude when everything is measured.
	Least float32
	// Scale multiplies the draws' spread. It comes from calibration.
	Scale float32
}

// Magnitude returns the magnitude of x.
func (m Meter) Magnitude(x *graph.Node) *graph.Node {
	return root(graph.Add(graph.Sum(graph.Mul(graph.Square(x), m.Weight), x.PerPixel()), m.Floor))
}

// predict returns the mean and variance of the magnitude of independent Gaussian components.
// With P and S their weighted squared means and variances, the squared magnitude has the variance Σ 4 P S + 2 S².
func (m Meter) predict(mean, scale *graph.Node) (centre, variance *graph.Node) {
	p, s := graph.Mul(graph.Square(mean), m.Weight), graph.Mul(graph.Square(scale), m.Weight)
	own := graph.Sum(graph.Add(p, s), mean.PerPixel())
	total := graph.Add(own, m.Floor)
	variance = graph.Div(graph.Sum(graph.Mul(s, graph.Mix(1, p, 0.5, s)), own.Shape), graph.Affine(1, graph.Max(total, own), 1e-20))
	return root(graph.Sub(total, variance)), variance
}

func root(x *graph.Node) *graph.Node { return graph.Sqrt(graph.ReLU(x), 0) }

// trust is the number of draws that the encoder's own mean and variance are worth.
const trust = 16

// Statistics accumulates the mean and spread of the draws' magnitudes, draw by draw.
// Both are steadied by what the encoder predicts for them, which has no sampling noise.
type Statistics struct {
	meter            Meter
	centre, variance *graph.Node // as predicted, calibration included
	extra            *graph.Node // the spread that Least adds to the draws' own
	gain             *graph.Node // multiplies a draw's offset from the centre
	sums             [2]graph.Store
}

// NewStatistics starts from a posterior with the given mean and standard deviation in each component.
func NewStatistics(arena *graph.Arena, m Meter, mean, scale *graph.Node) *Statistics {
	centre, variance := m.predict(mean, scale)
	scaled := graph.Scale(m.Scale*m.Scale, variance)
	missing := graph.ReLU(graph.Affine(-1, scaled, m.Least*m.Least))

	st := &Statistics{meter: m, centre: centre, variance: scaled, extra: root(missing), gain: graph.Scalar(m.Scale)}
	arena.Keep(&st.centre, &st.variance, &st.extra)
	for i := range st.sums {
		st.sums[i].Dst = arena.Zeros(centre.Shape)
	}
	return st
}

// Match widens later draws, by at most a quarter, so that the draw x would have the predicted variance over the
// whole image. One MeanFlow step falls a little short of it, more so for a wide posterior.
func (s *Statistics) Match(arena *graph.Arena, x *graph.Node) {
	found := graph.Sum(graph.Square(graph.Mul(s.gain, graph.Sub(s.meter.Magnitude(x), s.centre))), graph.Total)
	shortfall := graph.Div(graph.Sum(s.variance, graph.Total), graph.Affine(1, found, 1e-30))
	s.gain = graph.Mul(s.gain, graph.Clamp(graph.Sqrt(shortfall, 0), 1, 1.25))
	arena.Keep(&s.gain)
}

// Add returns the calibrated magnitude of the draw x, and the stores that count it.
// normal holds a unit normal for each pixel, which brings the draws' spread up to Least.
func (s *Statistics) Add(x, normal *graph.Node) (magnitude *graph.Node, stores []graph.Store) {
	offset := graph.Mul(s.gain, graph.Sub(s.meter.Magnitude(x), s.centre))
	s.sums[0].Value = graph.Add(graph.Const(s.sums[0].Dst), offset)
	s.sums[1].Value = graph.Add(graph.Const(s.sums[1].Dst), graph.Square(offset))
	return graph.ReLU(graph.Add(graph.Add(s.centre, offset), graph.Mul(normal, s.extra))), s.sums[:]
}

// Result returns the image and its root-mean-square error after count draws.
func (s *Statistics) Result(count int) (image, uncertainty *graph.Node) {
	sum, squares := graph.Const(s.sums[0].Dst), graph.Const(s.sums[1].Dst)
	share := 1 / float32(count+trust)
	// Only the draws' variance over its prediction is averaged over pixels, so the map stays sharp.
	ratio := graph.Div(graph.Blur(squares, 1), graph.Affine(1, graph.Blur(s.variance, 1), 1e-30))
	variance := graph.Mul(s.variance, graph.Affine(share, ratio, trust*share))
	if count == 1 {
		// The image is that draw, whose error is its own offset plus the truth's.
		share, variance = 1, graph.Scale(2, s.variance)
	}
	return graph.ReLU(graph.Mix(1, s.centre, share, sum)), graph.Max(root(variance), graph.Scalar(s.meter.Least))
}
