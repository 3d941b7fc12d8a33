package sim

import "math"

// grid is the geometry of a simulation. The object is drawn on a finer grid than the scan's, so that cutting
// its k-space rings as a real scan does, and on a wider one where it overhangs the field of view.
type grid struct {
	rows, cols int // the field of view, in fine pixels
	margin     int // fine pixels on each side of it, which wrap
}

func (g grid) width() int { return g.cols + 2*g.margin }

// object is the anatomy on a grid.
type object struct {
	grid
	magnitude, depth plane
	// radius is half the tissue's extent along y and x.
	radius [2]float64
}

// place draws the anatomy, turned and scaled at random, for a scan of cols columns.
// It returns the number of rows that gives the scan about square pixels.
func (a *Anatomy) place(d dice, cols int) (o object, rows int) {
	quarter := d.IntN(4)
	tall, wide := a.size[quarter%2], a.size[1-quarter%2]
	if tall < wide && d.chance(0.5) { // scanners mostly encode phase along the short side
		quarter, tall, wide = quarter+1, wide, tall
	}
	fill := d.between(0.55, 0.98)
	if d.chance(0.2) {
		fill = 0.97 + 0.35*d.Float64()*d.Float64()
	}
	multiple := func(n float64) int { return 16 * int(math.Round(n/16)) }
	o.cols = max(cols, multiple(min(wide/fill, 2*float64(cols))))
	zoom := fill * float64(o.cols) / wide
	sin, cos := []float64{0, 1, 0, -1, 0}[quarter], []float64{1, 0, -1, 0, 1}[quarter]
	bend := 0.0 // pixels by which smooth fields displace the anatomy, so that no subject can be learnt by heart
	if d.chance(0.6) {
		sin, cos = math.Sincos(float64(quarter)*math.Pi/2 + d.NormFloat64()*0.2)
		bend = d.between(0, 3.5)
	} else if math.Abs(zoom-1) < 0.06 {
		zoom = 1 // whole pixels keep all their detail
	}
	o.radius = [2]float64{tall * zoom / 2, wide * zoom / 2}
	shrink := float64(cols) / float64(o.cols) * d.scale(0.85, 1.25)
	o.rows = min(384, max(96, multiple(tall*zoom/d.between(0.7, 1.1))))
	rows = min(o.rows, max(64, multiple(float64(o.rows)*shrink)))
	shift := [2]float64{math.Round(d.NormFloat64() * 0.03 * float64(o.rows)), math.Round(d.NormFloat64() * 0.025 * float64(o.cols))}
	o.margin = min(o.cols/2, max(0, int(o.radius[1]+math.Abs(shift[1]))+12-o.cols/2))

	o.magnitude, o.depth = newPlane(o.rows, o.width()), newPlane(o.rows, o.width())
	flip, fade, length := d.sign(), d.scale(2, 30), d.between(18, 50)
	down, across := d.smooth(o.rows, o.width(), length), d.smooth(o.rows, o.width(), length)
	for y := range o.rows {
		for x := range o.width() {
			u, v := (float64(y-o.rows/2)-shift[0])/zoom, flip*(float64(x-o.width()/2)-shift[1])/zoom
			u, v = u+bend*float64(down.row(y)[x]), v+bend*float64(across.row(y)[x])
			sy, sx := a.centre[0]+u*cos+v*sin, a.centre[1]+v*cos-u*sin
			// Tissue that the image cuts off fades out beyond its edge.
			beyond := max(0, -sy, sy-float64(a.image.rows-1), -sx, sx-float64(a.image.cols-1))
			if beyond >= fade {
				continue
			}
			if depth := a.depth.nearest(sy, sx); depth > 0 {
				o.depth.row(y)[x], o.magnitude.row(y)[x] = depth, max(0, a.image.at(sy, sx))*float32(1-beyond/fade)
			}
		}
	}
	if a.size[0] > 0.93*float64(a.image.rows) && a.size[1] > 0.93*float64(a.image.cols) && d.chance(0.7) {
		o.outline(d)
	}
	return o, rows
}

// outline gives a skin to an image that is all tissue. It may run on along the readout, as a limb does.
func (o object) outline(d dice) {
	wobble, tall := d.smooth(o.rows, o.width(), 45), o.radius[0]*pick(d, 1, 1.1, 3)
	for i := range o.magnitude.values {
		u, v := float64(i/o.width()-o.rows/2)/tall, float64(i%o.width()-o.width()/2)/o.radius[1]
		depth := o.radius[1]*(1-math.Sqrt(u*u*math.Abs(u)+v*v)) + 4*float64(wobble.values[i])
		o.magnitude.values[i] *= ramp(depth)
		o.depth.values[i] = min(o.depth.values[i], float32(max(0, depth)))
	}
}

// somewhere returns a point in the tissue, if there is any to find.
func (o object) somewhere(d dice) (y, x float64) {
	for range 20 {
		if y, x = d.between(0, float64(o.rows-1)), d.between(0, float64(o.width()-1)); o.magnitude.nearest(y, x) > 0.1 {
			break
		}
	}
	return y, x
}

// recolour changes the contrast, as another sequence would.
func (o object) recolour(d dice) {
	gamma, levels := d.scale(0.7, 1.5), [7]float64{0, 0.25, 0.5, 0.75, 1, 1.25, 1.5}
	if d.chance(0.25) {
		for i := 1; i < len(levels); i++ {
			levels[i] = max(0.05, levels[i]+0.25*d.NormFloat64())
		}
	}
	var table [1026]float32 // 512 entries to a unit of brightness
	for i := range table {
		v := 4 * math.Pow(float64(i)/512, gamma)
		at := min(int(v), len(levels)-2)
		table[i] = float32(max(0, levels[at]+min(v-float64(at), 3)*(levels[at+1]-levels[at])))
	}
	// Fat under the skin is suppressed by some sequences and dazzling in others.
	rim, fat := d.between(5, 14), float32(pick(d, 1, d.scale(0.3, 2)))
	shading, strength := d.smooth(o.rows, o.width(), d.between(30, 100)), float32(d.between(0, 0.2))
	for i, v := range o.magnitude.values {
		if v > 0 {
			at := min(512*v, 1024)
			v = table[int(at)] + (at-float32(int(at)))*(table[int(at)+1]-table[int(at)])
			s := strength * shading.values[i]
			o.magnitude.values[i] = v * (1 + (fat-1)*o.rim(i, rim)) * (1 + s + s*s/2)
		}
	}
}

// rim is 1 within about depth pixels of the skin and 0 further in.
func (o object) rim(i int, depth float64) float32 {
	return ramp((depth-float64(o.depth.values[i]))/4 + 0.5)
}

// blemish adds small lesions and vessels, so that the network never rules them out.
func (o object) blemish(d dice) {
	paint := func(y, x, radius float64, level float32) {
		o.magnitude.around(y, x, radius+1, func(i int, dy, dx float64) {
			if o.depth.values[i] > 1 {
				o.magnitude.values[i] += (level - o.magnitude.values[i]) * ramp(radius+0.5-math.Hypot(dy, dx))
			}
		})
	}
	for range int(d.scale(1, 14)) {
		y, x := o.somewhere(d)
		level := max(0, o.magnitude.nearest(y, x)+float32(d.sign()*d.scale(0.08, 0.9)))
		if d.chance(0.65) {
			paint(y, x, d.scale(0.7, 7), level)
			continue
		}
		radius, heading, bend := d.scale(0.2, 1.3), d.between(0, 2*math.Pi), 0.0
		for range int(d.scale(6, 60)) {
			paint(y, x, radius, level)
			bend = 0.9*bend + 0.04*d.NormFloat64()
			heading += bend
			y, x = y+math.Sin(heading), x+math.Cos(heading)
		}
	}
}

// phase returns the object's phase in radians: mild for most sequences, and wild for gradient echoes.
func (o object) phase(d dice) plane {
	rows, cols := o.rows, o.width()
	phase, roughness := d.smooth(rows, cols, d.between(60, 140)), d.scale(0.06, 1.2)
	phase.add(0.25*roughness, d.smooth(rows, cols, d.between(18, 40)))
	phase.add(0.08*roughness, d.smooth(rows, cols, d.between(4, 12)))
	if d.chance(0.22) {
		phase.add(d.scale(0.7, 3.5), d.smooth(rows, cols, d.between(16, 50)))
	}
	for range pick(d, 0, 0, 0, 2, 6) { // air pockets bend the field around them
		y, x := o.somewhere(d)
		size, peak := d.scale(2, 22), d.NormFloat64()*2*roughness
		phase.around(y, x, 4*size, func(i int, dy, dx float64) {
			phase.values[i] += float32(peak * math.Exp(-(dy*dy+dx*dx)/(2*size*size)))
		})
	}
	follow, dark := float32(0.3*roughness*d.NormFloat64()), float32(d.scale(0.2, 2))
	rim, fat := d.between(4, 14), float32(d.NormFloat64()*pick(d, 0, 0.1, 0.3, 1.2))
	speckle, patches := d.smooth(rows, cols, d.scale(1.5, 6)), d.smooth(rows, cols, 25)
	for i, v := range o.magnitude.values {
		phase.values[i] += follow*v + dark*speckle.values[i]/(1+200*v*v) + fat*o.rim(i, rim)*(1+0.4*patches.values[i])
	}
	return phase
}

// image returns the complex object, with texture too fine for the source image to have kept.
func (o object) image(d dice) []complex64 {
	phase, image := o.phase(d), make([]complex64, len(o.magnitude.values))
	grain, texture := float32(d.scale(0.001, 0.015)), float32(d.scale(0.003, 0.05))
	mottle := d.smooth(o.rows, o.width(), d.scale(1, 3))
	slope := [2]float64{d.NormFloat64(), d.NormFloat64()} // the echo's offset in samples
	echo := 2 * math.Pi * pick(d, 0.2, 0.2, 0.5, 0.5, 2)
	for i, v := range o.magnitude.values {
		if v > 0 {
			ramped := echo * (slope[0]*float64(i/o.width())/float64(o.rows) + 0.5*slope[1]*float64(i%o.width())/float64(o.cols))
			z := complex(v*(1+texture*mottle.values[i]), 0) + scaled(grain*min(1, 8*v), d.normal())
			image[i] = times(z, turn(float64(phase.values[i])+ramped))
		}
	}
	return image
}
