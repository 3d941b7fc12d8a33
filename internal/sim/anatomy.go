package sim

import (
	"math"
	"slices"
)

// Anatomy is a magnitude image, made ready for simulation.
type Anatomy struct {
	image plane // tissue near 1 and air at 0
	depth plane // pixels from the air
	// centre and size describe the tissue's bounding box, along y and then x.
	centre, size [2]float64
}

// NewAnatomy takes a magnitude image with pixel (y, x) at y*cols + x. It returns nil if the image is
// nearly empty. The image's own noise floor is removed, since the simulation adds one.
func NewAnatomy(rows, cols int, pixels []float32) *Anatomy {
	image := plane{rows, cols, slices.Clone(pixels)}
	for i, v := range image.values {
		if !(v > 0 && v <= math.MaxFloat32) {
			image.values[i] = 0
		}
	}
	bright := image.quantile(0.99)
	if min(rows, cols) < 32 || bright == 0 {
		return nil
	}
	for i := range image.values {
		image.values[i] /= bright
	}
	a := &Anatomy{image: image, depth: distances(rows, cols, findAir(image))}

	var noise, count float64
	low, high := [2]int{rows, cols}, [2]int{}
	for i, v := range image.values {
		if a.depth.values[i] == 0 {
			noise, count = noise+float64(v*v), count+1
		} else if a.depth.values[i] > 3 {
			low, high = [2]int{min(low[0], i/cols), min(low[1], i%cols)}, [2]int{max(high[0], i/cols), max(high[1], i%cols)}
		}
	}
	for i, v := range image.values {
		image.values[i] = float32(math.Sqrt(max(0, float64(v*v)-0.7*noise/(count+1)))) * ramp(float64(a.depth.values[i])/2)
	}
	for axis := range a.size {
		a.centre[axis], a.size[axis] = float64((low[axis]+high[axis])/2), float64(high[axis]-low[axis]+5)
	}
	if min(a.size[0], a.size[1]) < 24 {
		return nil
	}
	return a
}

// findAir marks the dark pixels that the image's border reaches through other dark ones.
func findAir(image plane) []bool {
	rows, cols := image.rows, image.cols
	limit := min(0.09, 0.03+2*image.quantile(0.08))
	dark := func(y, x int) bool {
		var sum float32
		image.around(float64(y)-0.5, float64(x)-0.5, 1.5, func(i int, _, _ float64) { sum += image.values[i] })
		return sum < 25*limit
	}
	air, tried := make([]bool, rows*cols), make([]bool, rows*cols)
	var queue []int
	try := func(y, x int) {
		if i := y*cols + x; y >= 0 && y < rows && x >= 0 && x < cols && !tried[i] {
			if tried[i], air[i] = true, dark(y, x); air[i] {
				queue = append(queue, i)
			}
		}
	}
	for i := range max(rows, cols) {
		try(0, i)
		try(rows-1, i)
		try(i, 0)
		try(i, cols-1)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		y, x := queue[0]/cols, queue[0]%cols
		try(y-1, x)
		try(y+1, x)
		try(y, x-1)
		try(y, x+1)
	}
	return air
}

// distances returns each pixel's distance from the nearest marked one, by two chamfer passes.
func distances(rows, cols int, marked []bool) plane {
	p := newPlane(rows, cols)
	for i, m := range marked {
		if !m {
			p.values[i] = 99
		}
	}
	for range 2 {
		for i, v := range p.values {
			x := i % cols
			if x > 0 {
				v = min(v, p.values[i-1]+1)
			}
			if i >= cols {
				v = min(v, p.values[i-cols]+1, p.values[i-cols-min(x, 1)]+1.4, p.values[i-cols+min(cols-1-x, 1)]+1.4)
			}
			p.values[i] = v
		}
		slices.Reverse(p.values)
	}
	return p
}

// synthetic returns overlapping shapes of every size inside an outline. They stand in for the anatomy that
// the images lack, and without texture for test objects.
func synthetic(d dice) *Anatomy {
	const side = 256
	image := newPlane(side, side)
	warpY, warpX, warp := d.smooth(side, side, 14), d.smooth(side, side, 14), pick(d, 0, 1.5, 4)
	shapes, smallest := int(d.scale(8, 600)), d.scale(1, 8)
	for n := range shapes {
		y, x, angle := d.between(30, side-30), d.between(30, side-30), d.between(0, math.Pi)
		// Large shapes come first, so that small ones stay visible.
		long := max(smallest, 70/math.Pow(float64(n+1), 0.5)*d.between(0.4, 1.2))
		short, level, sharp := max(0.5, long*d.scale(0.06, 1)), float32(d.between(0, 1)), pick(d, 1, 1, 1, 0.3)
		if n == 0 {
			y, x, long, short, level = side/2, side/2, 200, 200, float32(d.between(0.2, 0.8))
		}
		sin, cos := math.Sincos(angle)
		image.around(y, x, long+3*warp, func(i int, dy, dx float64) {
			dy, dx = dy+warp*float64(warpY.values[i]), dx+warp*float64(warpX.values[i])
			u, v := (dy*cos+dx*sin)/long, (dx*cos-dy*sin)/short
			image.values[i] += (level - image.values[i]) * ramp(0.5+sharp*short*(1-math.Sqrt(u*u+v*v)))
		})
	}
	tall, wide, rim, rimLevel := d.between(70, 120), d.between(70, 120), d.between(0, 9), float32(d.between(0.3, 1.2))
	image.around(side/2, side/2, side, func(i int, dy, dx float64) {
		depth := wide * (1 - math.Sqrt(dy*dy/(tall*tall)+dx*dx/(wide*wide)))
		image.values[i] = (rimLevel + (image.values[i]-rimLevel)*ramp(depth-rim)) * ramp(depth)
	})
	return NewAnatomy(side, side, image.values)
}
