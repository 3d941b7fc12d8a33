package metrics

import (
	"math"
	"slices"
)

// Anatomy marks the pixels inside the object's outline: those where the image, blurred by 2 pixels,
// exceeds a tenth of its 99th percentile, with narrow gaps closed and holes filled.
func Anatomy(image []float32, width int) []bool {
	height := len(image) / width
	threshold := 0.1 * percentile(image, 0.99)
	// The mask has a frame of background, so every pixel has four neighbours. A byte is 0 or 1.
	stride := width + 2
	mask, next := make([]byte, (height+2)*stride), make([]byte, (height+2)*stride)
	for i, v := range blur(image, width) {
		mask[(i/width+1)*stride+i%width+1] = byte(index(v > threshold))
	}
	const gap = 3
	for step := range 2 * gap {
		// Growing needs one of five pixels set, and shrinking all five.
		need := byte(1 + 4*(step/gap))
		for row := 1; row <= height; row++ {
			for i := row*stride + 1; i < (row+1)*stride-1; i++ {
				next[i] = byte(index(mask[i]+mask[i-1]+mask[i+1]+mask[i-stride]+mask[i+stride] >= need))
			}
		}
		mask, next = next, mask
	}
	const air = 2
	for stack := []int{0}; len(stack) > 0; {
		i := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, j := range [...]int{i - stride, i + stride, i - 1, i + 1} {
			if j >= 0 && j < len(mask) && mask[j] == 0 {
				mask[j], stack = air, append(stack, j)
			}
		}
	}
	inside := make([]bool, 0, len(image))
	for row := 1; row <= height; row++ {
		for _, v := range mask[row*stride+1:][:width] {
			inside = append(inside, v != air)
		}
	}
	return inside
}

// percentile interpolates between magnitudes as NumPy does. It sorts only the brightest.
func percentile(values []float32, share float64) float32 {
	bin := func(v float32) int { return int(math.Float32bits(v) << 1 >> 21) }
	var counts [1 << 11]int
	for _, v := range values {
		counts[bin(v)]++
	}
	position := share * float64(len(values)-1)
	first, below := 0, 0
	for ; below+counts[first] <= int(position); first++ {
		below += counts[first]
	}
	top := slices.DeleteFunc(slices.Clone(values), func(v float32) bool { return bin(v) < first })
	slices.Sort(top)
	i := int(position) - below
	return top[i] + float32(position-math.Floor(position))*(top[min(i+1, len(top)-1)]-top[i])
}

// blur is a Gaussian filter of 2 pixels, which mirrors the image at its edges.
func blur(image []float32, width int) []float32 {
	const sigma, radius = 2, 8
	var taps [2*radius + 1]float32
	var total float32
	for k := range taps {
		taps[k] = float32(math.Exp(-square(float64(k-radius)/sigma) / 2))
		total += taps[k]
	}
	mirror := func(i, n int) int {
		i = (i + 2*n*radius) % (2 * n)
		return min(i, 2*n-1-i)
	}
	add := func(dst, src []float32, tap float32) {
		weight := tap / total
		for i, v := range src[:len(dst)] {
			dst[i] += weight * v
		}
	}
	height, out, line := len(image)/width, make([]float32, len(image)), make([]float32, width+2*radius)
	for row := range height {
		clear(line)
		for k, tap := range taps {
			add(line[radius:][:width], image[mirror(row+k-radius, height)*width:], tap)
		}
		for k := range radius {
			line[k], line[radius+width+k] = line[radius+mirror(k-radius, width)], line[radius+mirror(width+k, width)]
		}
		for k, tap := range taps {
			add(out[row*width:][:width], line[k:], tap)
		}
	}
	return out
}

// blocks are the squares of a grid that lie wholly inside the anatomy.
type blocks struct {
	side, width int
	corners     []int
}

func newBlocks(inside []bool, width, side int) blocks {
	b := blocks{side: side, width: width}
	for row := 0; row+side <= len(inside)/width; row += side {
		for corner := row * width; corner+side <= (row+1)*width; corner += side {
			whole := true
			for y := range side {
				whole = whole && !slices.Contains(inside[corner+y*width:][:side], false)
			}
			if whole {
				b.corners = append(b.corners, corner)
			}
		}
	}
	return b
}

// means returns the mean of an image in each block.
func (b blocks) means(image []float64) []float64 {
	means := make([]float64, len(b.corners))
	for i, corner := range b.corners {
		var sum float64
		for y := range b.side {
			for _, v := range image[corner+y*b.width:][:b.side] {
				sum += v
			}
		}
		means[i] = sum / float64(b.side*b.side)
	}
	return means
}
