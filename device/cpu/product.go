package cpu

import "unsafe"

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
