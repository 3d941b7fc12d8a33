package sim

import (
	"math"
	"math/cmplx"
)

// knotSpacing is the distance in pixels between the points at which sensitivities are computed.
const knotSpacing = 8

// sensitivity is one coil's real and imaginary parts, as spline knots.
type sensitivity [2]plane

// coilArray returns the sensitivities of count loops around the object, or on one or two plates beside it.
func (o object) coilArray(d dice, count int) []sensitivity {
	rows, cols := o.rows/knotSpacing+5, o.width()/knotSpacing+5
	size := (o.radius[0] + o.radius[1]) / 2
	plates, facing := pick(d, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2), complex128(turn(d.between(0, 2*math.Pi)))
	gap, depth, falloff := d.scale(1.05, 1.8), d.scale(0.25, 0.9), d.between(0.7, 1.5)
	winding, wave, ripple := d.between(0.5, 1.1), d.scale(0.1, 2)*d.sign(), d.scale(0.03, 0.35)
	rings := 1 + d.IntN(1+count/10) // rings in other planes see the slice from afar

	coils, power := make([]sensitivity, count), make([]float64, rows*cols)
	for c := range coils {
		share := (float64(c) + 0.15*d.NormFloat64()) / float64(count)
		at := facing * cmplx.Rect(1, 2*math.Pi*share)
		if plates > 0 {
			at = facing * complex(float64(1-2*(c%plates)), 2.2*share-1.1)
		}
		at = complex(real(at)*o.radius[1], imag(at)*o.radius[0]) * complex(gap*d.scale(0.92, 1.08)/size, 0)
		away, gain, offset := depth*d.scale(0.8, 1.25)+0.5*float64(c%rings), d.scale(0.7, 1.4), d.between(0, 2*math.Pi)
		bump, twist := d.smooth(rows, cols, 0.8*size/knotSpacing), d.smooth(rows, cols, 0.8*size/knotSpacing)
		coils[c] = sensitivity{newPlane(rows, cols), newPlane(rows, cols)}
		for i := range power {
			to := complex(float64((i%cols-1)*knotSpacing-o.width()/2)/size, float64((i/cols-1)*knotSpacing-o.rows/2)/size) - at
			squared := real(to)*real(to) + imag(to)*imag(to)
			// The field turns about the loop. Mixing in its axis keeps that smooth over the loop itself.
			facing := -to*cmplx.Conj(at)/complex(cmplx.Abs(at), 0) + complex(0.4*away, 0)
			angle := offset + winding*math.Atan2(imag(facing), math.Sqrt(real(facing)*real(facing)+0.1*away*away)) +
				wave*math.Sqrt(squared+away*away) + ripple*float64(twist.values[i])
			strength := gain * math.Exp(0.5*ripple*float64(bump.values[i])-falloff*math.Log(squared+away*away))
			z := scaled(float32(strength), turn(angle))
			coils[c][0].values[i], coils[c][1].values[i] = real(z), imag(z)
			power[i] += strength * strength
		}
	}
	// Source images have some coil shading already, so only part of this array's is kept.
	kept := d.between(0, 0.8)
	for i, p := range power {
		k := float32(math.Pow(p, (kept-1)/2))
		for _, coil := range coils {
			coil[0].values[i], coil[1].values[i] = k*coil[0].values[i], k*coil[1].values[i]
		}
	}
	return coils
}

// coilImages returns each coil's view of the image, folded into the field of view.
func (o object) coilImages(d dice, image []complex64, count int) []complex64 {
	// A slice has a thickness, across which both the anatomy and the sensitivities change. That part of
	// the signal fits no single set of maps. A shifted copy stands in for the slice's other face.
	other, thickness := make([]complex64, len(image)), float32(d.scale(0.004, 0.08))
	shift := pick(d, 1, 2)*o.width()*d.IntN(2) + pick(d, -2, -1, 1, 2)
	for i := max(0, -shift); i < min(len(image), len(image)-shift); i++ {
		other[i] = image[i+shift] - image[i]
	}
	views := make([]complex64, count*o.rows*o.cols)
	for c, coil := range o.coilArray(d, count) {
		re, im := coil[0].spline(o.rows, o.width(), knotSpacing, 0, 0), coil[1].spline(o.rows, o.width(), knotSpacing, 0, 0)
		tilt := scaled(thickness, d.normal())
		for y := range o.rows {
			view, col := views[(c*o.rows+y)*o.cols:][:o.cols], (o.cols-o.margin)%o.cols
			for i := y * o.width(); i < (y+1)*o.width(); i++ {
				view[col] += times(complex(re.values[i], im.values[i]), image[i]+times(tilt, other[i]))
				if col++; col == o.cols {
					col = 0
				}
			}
		}
	}
	return views
}
