package ismrmrd

import (
	"cmp"
	"math"
	"slices"

	"snapmri/internal/fft"
)

// block holds the measured columns of a volume, with its averages combined and its partitions
// transformed into slices.
type block struct {
	columns            []int
	depth, coils, rows int
	// data holds the samples at (slot*coils+coil)*rows + row, where slot is column*depth + z.
	data []complex64
	// noiseGain is the noise variance of a sample here over that of a stored one.
	noiseGain float64
}

func (b *block) slot(i int) []complex64 { return b.data[i*b.coils*b.rows:][:b.coils*b.rows] }

// load reads lines into a block, which takes over the memory of old.
func (r *mrdReader) load(p placed, old *block) (*block, error) {
	b := &block{columns: where(p.measured(r.axes[1].size)), depth: r.axes[2].size, coils: r.coils, rows: r.axes[0].size}
	counts := make([]int, len(b.columns)*b.depth)
	if size := len(counts) * b.coils * b.rows; old != nil && cap(old.data) >= size {
		b.data = old.data[:size]
		clear(b.data)
	} else {
		b.data = make([]complex64, size)
	}
	slotOf := func(l *line) int {
		column, found := slices.BinarySearch(b.columns, p.column(l))
		if z := partitionCounter(l) + p.toDepth; found && z >= 0 && z < b.depth {
			return column*b.depth + z
		}
		return -1
	}
	// A layer is one average: it has at most one line for a slot.
	seen := map[[2]int]int{}
	layers := groupBy(filter(p.lines, func(l *line) bool { return slotOf(l) >= 0 }), func(l *line) [2]int {
		place := [2]int{int(l.Index.Average), slotOf(l)}
		seen[place]++
		return [2]int{place[0], seen[place]}
	})
	for n, lines := range layers {
		slices.SortFunc(lines, func(a, b *line) int { return cmp.Compare(slotOf(a), slotOf(b)) })
		slots := make([]int, len(lines))
		for i, l := range lines {
			slots[i] = slotOf(l)
		}
		into := func(i int) []complex64 { return b.slot(slots[i]) }
		layer := &block{coils: b.coils, rows: b.rows}
		if n > 0 {
			layer.data, into = make([]complex64, len(lines)*b.coils*b.rows), layer.slot
		}
		err := readSamples(r.data, lines, func(i int, channels [][]complex64) {
			start := r.axes[0].start(lines[i])
			for coil, samples := range channels {
				copy(into(i)[coil*b.rows:][max(0, start):b.rows], samples[max(0, -start):])
			}
		})
		if err != nil {
			return nil, err
		}
		if n > 0 {
			b.addAverage(layer, slots)
		}
		for _, slot := range slots {
			counts[slot]++
		}
	}
	b.normalise(counts, r.axes)
	if b.depth > 1 {
		fft.Columns(b.data, b.depth, b.coils*b.rows, fft.Inverse)
	}
	return b, nil
}

// normalise turns sums into means, scaled so that the image on this grid has the values that it
// has on the encoded one.
func (b *block) normalise(counts []int, axes [3]axis) {
	gain := 1.0
	for _, a := range axes {
		gain *= float64(a.size) / float64(a.encoded)
	}
	for slot, count := range counts {
		if count == 0 {
			continue
		}
		b.noiseGain += gain / float64(count*len(counts))
		if factor := float32(math.Sqrt(gain) / float64(count)); factor != 1 {
			samples := b.slot(slot)
			for i, v := range samples {
				samples[i] = complex(real(v)*factor, imag(v)*factor)
			}
		}
	}
}

// scatter writes slice z into k-space that is laid out like a Slice's.
func (b *block) scatter(kspace []complex64, z, cols int) {
	const tile = 64 // rows whose cache lines stay loaded from one column to the next
	for start := 0; start < b.coils*b.rows; start += tile {
		for i, col := range b.columns {
			samples, at := b.slot(i*b.depth + z)[start:], start*cols+col
			for _, v := range samples[:min(tile, len(samples))] {
				kspace[at] = v
				at += cols
			}
		}
	}
}
