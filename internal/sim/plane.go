package sim

import (
	"math"
	"slices"
)

// plane is a real image, with pixel (y, x) at y*cols + x.
type plane struct {
	rows, cols int
	values     []float32
}

func newPlane(rows, cols int) plane { return plane{rows, cols, make([]float32, rows*cols)} }

func (p plane) row(y int) []float32 { return p.values[y*p.cols:][:p.cols] }

// add adds k q.
func (p plane) add(k float64, q plane) {
	for i, v := range q.values {
		p.values[i] += float32(k) * v
	}
}

// quantile returns about the value that the given share of pixels lies under.
func (p plane) quantile(share float64) float32 {
	some := make([]float32, 0, len(p.values)/13+1)
	for i := 0; i < len(p.values); i += 13 {
		some = append(some, p.values[i])
	}
	slices.Sort(some)
	return some[int(share*float64(len(some)-1))]
}

// cubic returns the weights of the four samples around a point that lies t past the second.
// The kernel is Keys's with a = -0.75, which keeps more fine detail than a = -0.5.
func cubic(t float32) [4]float32 {
	u := 1 - t
	return [4]float32{-0.75 * t * u * u, (1.25*t-2.25)*t*t + 1, (1.25*u-2.25)*u*u + 1, -0.75 * u * t * t}
}

// basis is like cubic for the B-spline, which is smooth but does not pass through its samples.
func basis(t float32) [4]float32 {
	u := 1 - t
	return [4]float32{u * u * u / 6, (0.5*t-1)*t*t + 2.0/3, (0.5*u-1)*u*u + 2.0/3, t * t * t / 6}
}

// mirror folds an index into [0, n).
func mirror(i, n int) int {
	for i < 0 || i >= n {
		if i = max(i, -1-i); i >= n {
			i = 2*n - 1 - i
		}
	}
	return i
}

// at interpolates the plane, which is mirrored beyond its edges.
func (p plane) at(y, x float64) (sum float32) {
	top, left := math.Floor(y), math.Floor(x)
	if top == y && left == x {
		return p.nearest(y, x)
	}
	across := cubic(float32(x - left))
	var cols [4]int
	for k := range cols {
		cols[k] = mirror(int(left)+k-1, p.cols)
	}
	for j, w := range cubic(float32(y - top)) {
		row := p.row(mirror(int(top)+j-1, p.rows))
		sum += w * (across[0]*row[cols[0]] + across[1]*row[cols[1]] + across[2]*row[cols[2]] + across[3]*row[cols[3]])
	}
	return sum
}

func (p plane) nearest(y, x float64) float32 {
	return p.row(mirror(int(math.Floor(y+0.5)), p.rows))[mirror(int(math.Floor(x+0.5)), p.cols)]
}

// spline enlarges the plane, as knots that lie length pixels apart. Pixel (0, 0) is at knot (1+dy, 1+dx).
func (p plane) spline(rows, cols int, length, dy, dx float64) plane {
	wide, out := newPlane(p.rows, cols), newPlane(rows, cols)
	for x := range cols {
		at, t := math.Modf(float64(x)/length + dx)
		w := basis(float32(t))
		for y := range p.rows {
			k := p.row(y)[int(at):][:4]
			wide.values[y*cols+x] = w[0]*k[0] + w[1]*k[1] + w[2]*k[2] + w[3]*k[3]
		}
	}
	for y := range rows {
		at, t := math.Modf(float64(y)/length + dy)
		w, row := basis(float32(t)), out.row(y)
		a, b, c, d := wide.row(int(at))[:len(row)], wide.row(int(at) + 1)[:len(row)], wide.row(int(at) + 2)[:len(row)], wide.row(int(at) + 3)[:len(row)]
		for x := range row {
			row[x] = w[0]*a[x] + w[1]*b[x] + w[2]*c[x] + w[3]*d[x]
		}
	}
	return out
}

// around calls visit for each pixel within reach of (y, x), with its offset from that point.
func (p plane) around(y, x, reach float64, visit func(i int, dy, dx float64)) {
	for row := max(0, int(y-reach)); row < min(p.rows, int(y+reach)+2); row++ {
		for col := max(0, int(x-reach)); col < min(p.cols, int(x+reach)+2); col++ {
			visit(row*p.cols+col, float64(row)-y, float64(col)-x)
		}
	}
}

// ramp rises from 0 to 1 as x does.
func ramp(x float64) float32 { return float32(min(max(x, 0), 1)) }
