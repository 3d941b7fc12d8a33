package cpu

import (
	"math"

	"snapmri/device"
)

// kernels are the inner loops of one instruction set. Each takes one struct, which lives in a worker so
// that no call allocates. The plain Go ones define what the generated ones do.
//
// A word is 32 bits of a product's operand: one float32, or two bfloat16 whose products are added.
type kernels struct {
	lanes int // float32 values in a vector
	depth int // values in a word
	tile  int // sums that a product holds at once, in vectors

	pixels   func(*product) // rows of a lie lanes/depth words apart
	sliding  func(*product) // as pixels, where the offsets come in runs of three neighbouring rows
	channels func(*product) // rows of a lie one word apart

	copy   func(*block)
	repeat func(*block) // fills each row with the first value of the source's, ignoring floor
	narrow func(*block) // as copy, but makes words of neighbouring columns; may pad a strip with zeros
	pair   func(*block) // as copy, but makes words of src and, if depth is 2, second

	apply   func(*span)
	normals func(*noise)
}

const goLanes = 4

var goKernels = kernels{
	lanes: goLanes, depth: 1, tile: 2,
	pixels: pixelsGo, sliding: pixelsGo, channels: channelsGo,
	copy: copyGo, repeat: repeatGo, narrow: copyGo, pair: copyGo, apply: applyGo, normals: normalsGo,
}

// block is a copy of at least one row, in strips of one vector's columns:
//
//	dst[r*dstStride + c/lanes*strip + c%lanes] = max(src[r*srcStride+c], floor)
type block struct {
	dst, src, second            []float32
	rows, columns               int
	dstStride, srcStride, strip int
	floor                       float32
}

// floor returns the floor of a block with or without a ReLU.
func floor(relu bool) float32 {
	if relu {
		return 0
	}
	return float32(math.Inf(-1))
}

func copyGo(b *block) {
	for r := range b.rows {
		dst := b.dst[r*b.dstStride:]
		for c, v := range b.src[r*b.srcStride:][:b.columns] {
			dst[c/goLanes*b.strip+c%goLanes] = max(v, b.floor)
		}
	}
}

func repeatGo(b *block) {
	for r := range b.rows {
		dst, v := b.dst[r*b.dstStride:], b.src[r*b.srcStride]
		for c := range b.columns {
			dst[c/goLanes*b.strip+c%goLanes] = v
		}
	}
}

// span is a Map over operands of one length.
type span struct {
	dst, a, b []float32
	op        device.Op
	p, q      float32
}

func applyGo(s *span) {
	a, b, p, q := s.a, s.b, s.p, s.q
	switch s.op {
	case device.Fill:
		tabulate(s.dst, func(int) float32 { return p })
	case device.Affine:
		tabulate(s.dst, func(i int) float32 { return p*a[i] + q })
	case device.Mix:
		tabulate(s.dst, func(i int) float32 { return p*a[i] + q*b[i] })
	case device.Mul:
		tabulate(s.dst, func(i int) float32 { return p * a[i] * b[i] })
	case device.Div:
		tabulate(s.dst, func(i int) float32 { return p * a[i] / (b[i] + q) })
	case device.Sqrt:
		tabulate(s.dst, func(i int) float32 { return float32(math.Sqrt(float64(p*a[i] + q))) })
	case device.Log:
		tabulate(s.dst, func(i int) float32 { return float32(math.Log(float64(p*a[i] + q))) })
	case device.Exp:
		tabulate(s.dst, func(i int) float32 { return float32(math.Exp(float64(p*a[i] + q))) })
	case device.Clamp:
		tabulate(s.dst, func(i int) float32 { return min(max(a[i], p), q) })
	case device.Inside:
		tabulate(s.dst, func(i int) float32 {
			if p < b[i] && b[i] < q {
				return a[i]
			}
			return 0
		})
	}
}

func tabulate(dst []float32, f func(i int) float32) {
	for i := range dst {
		dst[i] = f(i)
	}
}

// noise is a run of an image's normals. Its length is a positive multiple of noiseGroup.
type noise struct {
	dst         []float32
	key         [3]uint32 // Threefry's key schedule
	image, pair uint32    // the first counter
}

const noiseGroup = 4 * maxLanes

func normalsGo(n *noise) {
	key := uint64(n.key[0]) | uint64(n.key[1])<<32
	for i := range len(n.dst) / 2 {
		n.dst[2*i], n.dst[2*i+1] = device.Normals(key, n.image, n.pair+uint32(i))
	}
}
