package ismrmrd

import (
	"math"
	"math/cmplx"
	"slices"

	"snapmri/internal/cmat"
	"snapmri/internal/fft"
)

// A phase is corrected only where the correlation that shows it is this many times what noise gives.
// Aligning noise would make it add up like signal.
const significant = 3.5

// addAverage adds one more average to the given slots of the sum in b, after turning it to the
// phase of that sum: breathing and drift change the phase between averages.
func (b *block) addAverage(layer *block, slots []int) {
	var cross complex128
	var chance float64
	for i, slot := range slots {
		sum, added := b.slot(slot), layer.slot(i)
		cross += inner(sum, added)
		chance += cmat.Energy(sum) * cmat.Energy(added) / float64(len(sum))
	}
	turn := complex64(rotation(cross, chance))
	for i := range layer.data {
		layer.data[i] *= turn
	}
	if b.depth == 1 && len(slots) == len(b.columns) && contiguous(b.columns) {
		b.alignImage(layer)
	}
	for i, slot := range slots {
		sum := b.slot(slot)
		for j, v := range layer.slot(i) {
			sum[j] += v
		}
	}
}

// rotation is the phase of a correlation, or 1 if noise, which gives it the variance chance, explains it.
func rotation(cross complex128, chance float64) complex128 {
	if size := cmplx.Abs(cross); size > significant*math.Sqrt(chance) {
		return cross / complex(size, 0)
	}
	return 1
}

// alignImage removes a phase difference that varies over the image. It needs images free of aliasing.
func (b *block) alignImage(layer *block) {
	cols := len(b.columns)
	transform := func(data []complex64, direction fft.Direction) []complex64 {
		fft.Rows(data, b.rows, direction)
		fft.Columns(data, cols, b.coils*b.rows, direction)
		return data
	}
	sum, added := transform(slices.Clone(b.data), fft.Inverse), transform(slices.Clone(layer.data), fft.Inverse)
	pixel := func(i int) int { return i/(b.coils*b.rows)*b.rows + i%b.rows }
	cross, chance := make([]complex128, cols*b.rows), make([]complex128, cols*b.rows)
	noise := airPower(added)
	for i := range sum {
		cross[pixel(i)] += complex128(sum[i]) * cmplx.Conj(complex128(added[i]))
		chance[pixel(i)] += complex(cmat.Power(sum[i])*noise, 0)
	}
	radius := max(2, cols/64)
	cross, chance = boxSum(cross, b.rows, radius), boxSum(chance, b.rows, radius)
	for i := range cross {
		cross[i] = rotation(cross[i], real(chance[i]))
	}
	for i := range added {
		added[i] *= complex64(cross[pixel(i)])
	}
	for i, v := range transform(added, fft.Forward) {
		if layer.data[i] != 0 { // what was not measured stays zero
			layer.data[i] = v
		}
	}
}

// airPower estimates the noise power of coil images from their darker pixels. It errs high when
// they hold no air.
func airPower(images []complex64) float64 {
	var powers []float64
	for i := 0; i < len(images); i += 1 + len(images)/4096 {
		powers = append(powers, cmat.Power(images[i]))
	}
	slices.Sort(powers)
	return powers[len(powers)/4] / math.Log(4.0/3) // the lower quartile of an exponential distribution
}

// boxSum sums each value's square neighbourhood in an image of the given width.
func boxSum(image []complex128, width, radius int) []complex128 {
	for range 2 { // along rows, then transposed
		height, transposed := len(image)/width, make([]complex128, len(image))
		for y := range height {
			for x := range width {
				var sum complex128
				for _, v := range image[y*width:][max(0, x-radius):min(width, x+radius+1)] {
					sum += v
				}
				transposed[x*height+y] = sum
			}
		}
		image, width = transposed, height
	}
	return image
}
