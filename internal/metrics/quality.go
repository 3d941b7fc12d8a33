package metrics

// Square returns the rows that fastMRI scores: a square of the image's width, or all of a wide image.
func Square(pixels []float32, width int) []float32 {
	spare := max(0, len(pixels)/width-width)
	return pixels[spare/2*width:][:len(pixels)-spare*width]
}

// Reference is one slice of the truth, with what all its comparisons share. It is safe for concurrent use.
type Reference struct {
	pixels []float32
	width  int
	peak   float64
	inside []bool
	// regions and tiles are the blocks of regionSide and of tileSide that lie wholly inside.
	regions, tiles blocks
}

// NewReference prepares a slice. peak is the range of PSNR and SSIM: for fastMRI, the volume's maximum.
func NewReference(pixels []float32, width int, peak float64) *Reference {
	inside := Anatomy(pixels, width)
	return &Reference{pixels, width, peak, inside, newBlocks(inside, width, regionSide), newBlocks(inside, width, tileSide)}
}

// Quality returns fastMRI's PSNR, SSIM and NMSE, over the whole image and inside the anatomy.
func (r *Reference) Quality(image []float32) Scores {
	var energy, miss, energyInside, missInside, inside float64
	for i, v := range r.pixels {
		e, m := square(float64(v)), square(float64(image[i])-float64(v))
		energy, miss = energy+e, miss+m
		if r.inside[i] {
			energyInside, missInside, inside = energyInside+e, missInside+m, inside+1
		}
	}
	s := Scores{
		PSNR: {square(r.peak) * float64(len(image)), miss, true}, PSNR + InAnatomy: {square(r.peak) * inside, missInside, true},
		NMSE: {Sum: miss, Over: energy}, NMSE + InAnatomy: {Sum: missInside, Over: energyInside},
	}
	s[SSIM], s[SSIM+InAnatomy] = r.similarity(image)
	return s
}

// window is the side of SSIM's uniform window.
const window = 7

// moments are the sums of x, y, x² + y² and xy over some pixels.
type moments struct{ x, y, squares, product float64 }

func (m moments) plus(o moments) moments {
	return moments{m.x + o.x, m.y + o.y, m.squares + o.squares, m.product + o.product}
}

func (m moments) minus(o moments) moments {
	return moments{m.x - o.x, m.y - o.y, m.squares - o.squares, m.product - o.product}
}

func momentsOf(a, b float32) moments {
	x, y := float64(a), float64(b)
	return moments{x, y, x*x + y*y, x * y}
}

// similarity sums SSIM over the windows that fit the image, and over those centred in the anatomy.
func (r *Reference) similarity(image []float32) (all, inside Score) {
	const n, unbiased = window * window, window * window / (window*window - 1.0)
	// Means are left as sums, so each factor of the quotient is n² times its textbook form.
	c1, c2 := square(0.01*r.peak*n), square(0.03*r.peak*n)
	columns := make([]moments, r.width) // over the last window rows
	for row := range len(image) / r.width {
		for col := range columns {
			i := row*r.width + col
			columns[col] = columns[col].plus(momentsOf(r.pixels[i], image[i]))
			if old := i - window*r.width; old >= 0 {
				columns[col] = columns[col].minus(momentsOf(r.pixels[old], image[old]))
			}
		}
		var m moments
		for col := 0; col < r.width && row >= window-1; col++ {
			if m = m.plus(columns[col]); col < window-1 {
				continue
			}
			means, product := m.x*m.x+m.y*m.y, m.x*m.y
			v := (2*product + c1) * (2*unbiased*(n*m.product-product) + c2) / ((means + c1) * (unbiased*(n*m.squares-means) + c2))
			all.Sum, all.Over = all.Sum+v, all.Over+1
			if r.inside[(row-window/2)*r.width+col-window/2] {
				inside.Sum, inside.Over = inside.Sum+v, inside.Over+1
			}
			m = m.minus(columns[col-window+1])
		}
	}
	return all, inside
}

func square(v float64) float64 { return v * v }

func index(b bool) int {
	if b {
		return 1
	}
	return 0
}
