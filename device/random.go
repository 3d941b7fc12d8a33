package device

import (
	"math"
	"math/bits"
)

// Threefry returns the Threefry-2x32-20 block of a counter (Salmon et al., "Parallel random numbers:
// as easy as 1, 2, 3", 2011). The low half of key is its first word.
func Threefry(key uint64, a, b uint32) (uint32, uint32) {
	k := [3]uint32{uint32(key), uint32(key >> 32), 0x1BD11BDA ^ uint32(key) ^ uint32(key>>32)}
	rotations := [2][4]int{{13, 15, 26, 6}, {17, 29, 16, 24}}
	a, b = a+k[0], b+k[1]
	for group := range uint32(5) {
		for _, r := range rotations[group%2] {
			a += b
			b = bits.RotateLeft32(b, r) ^ a
		}
		a, b = a+k[(group+1)%3], b+k[(group+2)%3]+group+1
	}
	return a, b
}

// Normals returns pair i of an image's unit normals, by the Box-Muller transform.
// Devices match it to about 1e-4.
func Normals(key uint64, image, i uint32) (float32, float32) {
	a, b := Threefry(key, i, image)
	radius := math.Sqrt(-2 * math.Log((float64(a>>9)+0.5)/(1<<23)))
	sin, cos := math.Sincos(2 * math.Pi * float64(b>>9) / (1 << 23))
	return float32(radius * cos), float32(radius * sin)
}

// Key derives an independent key for one use of a seed.
func Key(seed uint64, use, index uint32) uint64 {
	a, b := Threefry(seed, use, index)
	return uint64(a) | uint64(b)<<32
}
