package cpu

import (
	"math"

	"snapmri/device"
)

// at returns the index of an element in a tensor that broadcasts.
func at(s device.Shape, n, y, x, c int) int { return ((n%s.N*s.H+y%s.H)*s.W+x%s.W)*s.C + c%s.C }

func each(s device.Shape, f func(i, n, y, x, c int)) {
	i := 0
	for n := range s.N {
		for y := range s.H {
			for x := range s.W {
				for c := range s.C {
					f(i, n, y, x, c)
					i++
				}
			}
		}
	}
}

// Map implements device.Device.
func (d *Device) Map(dst device.Tensor, f device.Func, a, b device.Tensor) {
	out, as, bs := values(dst), values(a), values(b)
	each(dst.Shape, func(i, n, y, x, c int) {
		var u, v float32
		if as != nil {
			u = as[at(a.Shape, n, y, x, c)]
		}
		if bs != nil {
			v = bs[at(b.Shape, n, y, x, c)]
		}
		switch f.Op {
		case device.Fill:
			u = f.P
		case device.Affine:
			u = f.P*u + f.Q
		case device.Mix:
			u = f.P*u + f.Q*v
		case device.Mul:
			u = f.P * u * v
		case device.Div:
			u = f.P * u / (v + f.Q)
		case device.Sqrt:
			u = float32(math.Sqrt(float64(f.P*u + f.Q)))
		case device.Log:
			u = float32(math.Log(float64(f.P*u + f.Q)))
		case device.Exp:
			u = float32(math.Exp(float64(f.P*u + f.Q)))
		case device.Clamp:
			u = min(max(u, f.P), f.Q)
		case device.Inside:
			if inside := f.P < v && v < f.Q; !inside {
				u = 0
			}
		}
		out[i] = u
	})
}

// Sum implements device.Device.
func (d *Device) Sum(dst, src device.Tensor) {
	out, in := values(dst), values(src)
	clear(out)
	each(src.Shape, func(i, n, y, x, c int) { out[at(dst.Shape, n, y, x, c)] += in[i] })
}

// Join implements device.Device.
func (d *Device) Join(dst device.Tensor, parts []device.Tensor) {
	out, from := values(dst), 0
	for _, p := range parts {
		s, in := dst.Shape, values(p)
		s.C = p.C
		each(s, func(_, n, y, x, c int) { out[at(dst.Shape, n, y, x, from+c)] = in[at(p.Shape, n, y, x, c)] })
		from += p.C
	}
}

// Pick implements device.Device.
func (d *Device) Pick(dst, src device.Tensor, from int) {
	out, in := values(dst), values(src)
	for i := range out {
		out[i] = in[i/dst.C*src.C+from+i%dst.C]
	}
}

// Blur implements device.Device.
func (d *Device) Blur(dst, src device.Tensor, radius int) {
	out, in := values(dst), values(src)
	each(dst.Shape, func(i, n, y, x, c int) {
		var sum, count float32
		for j := max(y-radius, 0); j < min(y+radius+1, src.H); j++ {
			for k := max(x-radius, 0); k < min(x+radius+1, src.W); k++ {
				sum += in[at(src.Shape, n, j, k, c)]
				count++
			}
		}
		out[i] = sum / count
	})
}

// MatMul implements device.Device.
func (d *Device) MatMul(dst, a, b device.Tensor, transposeA bool) {
	out, as, bs := values(dst), values(a), values(b)
	each(dst.Shape, func(i, n, _, row, col int) {
		out[i] = 0
		for k := range b.W {
			j := at(a.Shape, n, 0, row, k)
			if transposeA {
				j = at(a.Shape, n, 0, k, row)
			}
			out[i] += as[j] * bs[at(b.Shape, n, 0, k, col)]
		}
	})
}

// Random implements device.Device.
func (d *Device) Random(dst device.Tensor, key uint64, first uint32) {
	size := dst.H * dst.W * dst.C
	d.parallel(dst.N, func(_, n int) {
		out := values(dst)[n*size:][:size]
		for i := 0; i < size; i += 2 {
			a, b := device.Normals(key, first+uint32(n), uint32(i/2))
			copy(out[i:], []float32{a, b})
		}
	})
}

// Pack implements device.Device.
func (d *Device) Pack(kind device.Kind, weights device.Tensor, adjoint bool) device.Filter {
	in, out := (weights.W-1)/kind.Taps(), weights.C
	require(weights.Shape == kind.Weights(in, out), "Pack", weights.Shape)
	if !adjoint {
		packed := d.Alloc(weights.Shape)
		d.Upload(packed, values(weights))
		return device.Filter{Kind: kind, In: in, Out: out, Packed: packed}
	}
	packed := d.Alloc(kind.Weights(out, in))
	p, w := values(packed), values(weights)
	clear(p)
	each(device.Shape{N: 1, H: kind.Taps(), W: in, C: out}, func(j, _, t, i, o int) {
		if kind == device.Same {
			t = 8 - t
		}
		p[(t*out+o)*in+i] = w[j]
	})
	return device.Filter{Kind: kind.Adjoint(), In: out, Out: in, Packed: packed}
}

// taps calls f with the channels of each input pixel that reaches output pixel (n, y, x).
func taps(kind device.Kind, src device.Tensor, n, y, x int, f func(tap int, in []float32)) {
	for t := range kind.Taps() {
		j, k := y, x
		switch kind {
		case device.Same:
			j, k = y+t/3-1, x+t%3-1
		case device.Down:
			j, k = 2*y+t/2, 2*x+t%2
		case device.Up:
			if j, k = y/2, x/2; t != y%2*2+x%2 {
				continue
			}
		}
		if 0 <= j && j < src.H && 0 <= k && k < src.W {
			f(t, values(src)[at(src.Shape, n, j, k, 0):][:src.C])
		}
	}
}

// Conv implements device.Device.
func (d *Device) Conv(dst, src device.Tensor, c device.Conv) {
	w, sum := values(c.Filter.Packed), make([]float32, dst.C)
	out, gate, mask, add := values(dst), values(c.Gate), values(c.Mask), values(c.Add)
	each(device.Shape{N: dst.N, H: dst.H, W: dst.W, C: 1}, func(p, n, y, x, _ int) {
		if clear(sum); !c.NoBias {
			copy(sum, w[len(w)-dst.C:])
		}
		taps(c.Filter.Kind, src, n, y, x, func(t int, in []float32) {
			for i, v := range in {
				if !c.ReLU || v > 0 {
					for o, weight := range w[(t*src.C+i)*dst.C:][:dst.C] {
						sum[o] += v * weight
					}
				}
			}
		})
		for o, v := range sum {
			if gate != nil {
				v *= gate[at(c.Gate.Shape, n, 0, 0, o)]
			}
			if mask != nil && mask[p*dst.C+o] <= 0 {
				v = 0
			}
			if add != nil {
				v += add[at(c.Add.Shape, n, y, x, o)]
			}
			out[p*dst.C+o] = v
		}
	})
}

// ConvGradient implements device.Device.
func (d *Device) ConvGradient(dst, src, dy device.Tensor, kind device.Kind, relu bool) {
	out := values(dst)
	clear(out)
	each(device.Shape{N: dy.N, H: dy.H, W: dy.W, C: 1}, func(p, n, y, x, _ int) {
		add := func(row int, v float32) {
			for o, g := range values(dy)[p*dy.C:][:dy.C] {
				out[row*dy.C+o] += v * g
			}
		}
		add(dst.W-1, 1)
		taps(kind, src, n, y, x, func(t int, in []float32) {
			for i, v := range in {
				if !relu || v > 0 {
					add(t*src.C+i, v)
				}
			}
		})
	})
}
