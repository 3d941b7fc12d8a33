//go:build cuda

package cuda

import (
	"math"
	"testing"
)

func TestDivisor(t *testing.T) {
	for _, d := range []int{1, 2, 3, 7, 16, 368, 641, 65537, 1<<30 + 1, math.MaxInt32} {
		v, last := newDivisor(d), math.MaxInt32/d*d
		for _, n := range []int{0, 1, d - 1, d, last - 1, last, math.MaxInt32} {
			if got := (uint32(uint64(n)*uint64(v.magic)>>32) + uint32(n)) >> v.shift; int(got) != n/d {
				t.Errorf("%d / %d gave %d", n, d, got)
			}
		}
	}
}
