package cpu

import (
	"math"
	"unsafe"

	"snapmri/device"
)

// kernels are the inner loops of one instruction set. Each takes one struct, which lives in a worker so
// that no call allocates. The plain Go ones in this file define what the generated ones do.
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

// panel returns how many of the columns from first on one product covers, and the length of its rows of b.
func (k *kernels) panel(first, total int) (columns, width int) {
	columns = min(total-first, 2*k.lanes)
	return columns, roundUp(columns, k.lanes)
}

// tiles returns about how many tiles the panels of a result take.
func (k *kernels) tiles(rows, columns int) int {
	vectors := ceilDiv(columns, k.lanes)
	return vectors/2*ceilDiv(rows, k.tile/2) + vectors%2*ceilDiv(rows, k.tile)
}

// product is a matrix product for one panel of one or two vectors' columns, with Conv's epilogue:
//
//	dst[r*stride+c] = add[r*stride+c] + [mask[r*stride+c] > 0] gate[c] (bias[c] + Σₛ a[row r + offsets[s]] b[s*width+c])
//
// A kernel may read up to maxTile rows of a beyond the last, and all width values of bias.
type product struct {
	a, b, bias, dst       []float32
	gate, mask, add       []float32 // optional
	offsets               []int
	rows, columns, stride int

	sums []float32 // scratch for maxTile vectors
	// Each step of each tile prefetches these addresses and moves them on by their pace, in bytes.
	ahead [3]uintptr
	pace  [3]int
}

const (
	maxTile  = 24
	maxLanes = 16
)

// prefetch spreads the reading of next over the coming steps, so that memory works while the product does.
func (p *product) prefetch(stream int, next []float32, steps int) {
	p.pace[stream] = min(ceilDiv(4*len(next), steps), cacheLine)
	if len(next) == 0 {
		next = p.sums
	}
	p.ahead[stream] = uintptr(unsafe.Pointer(&next[0]))
}

func pixelsGo(p *product)   { productGo(p, goLanes) }
func channelsGo(p *product) { productGo(p, 1) }

func productGo(p *product, rowWords int) {
	width := roundUp(p.columns, goLanes)
	for row := 0; row < p.rows; row += 2 {
		for column := 0; column < p.columns; column += goLanes {
			sums := tileGo(p.a[row*rowWords:], p.b[column:], p.offsets, rowWords, width)
			for r := range min(2, p.rows-row) {
				for c := column; c < min(column+goLanes, p.columns); c++ {
					p.finish((row+r)*p.stride+c, c, sums[r][c-column])
				}
			}
		}
	}
}

// tileGo names its sums one by one, since the compiler keeps no array in registers.
func tileGo(a, b []float32, offsets []int, rowWords, width int) [2][goLanes]float32 {
	var s0, s1, s2, s3, t0, t1, t2, t3 float32
	for step, offset := range offsets {
		x, y, w := a[offset], a[offset+rowWords], (*[goLanes]float32)(b[step*width:])
		s0, t0 = s0+x*w[0], t0+y*w[0]
		s1, t1 = s1+x*w[1], t1+y*w[1]
		s2, t2 = s2+x*w[2], t2+y*w[2]
		s3, t3 = s3+x*w[3], t3+y*w[3]
	}
	return [2][goLanes]float32{{s0, s1, s2, s3}, {t0, t1, t2, t3}}
}

func (p *product) finish(i, column int, sum float32) {
	sum += p.bias[column]
	if p.gate != nil {
		sum *= p.gate[column]
	}
	if open := p.mask == nil || p.mask[i] > 0; !open {
		sum = 0
	}
	if p.add != nil {
		sum += p.add[i]
	}
	p.dst[i] = sum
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
