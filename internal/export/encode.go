package export

import (
	"encoding/binary"
	"math"

	"snapmri/internal/picture"
)

// tiny stands in for a largest value of zero, so that it can be divided by.
const tiny = 1e-30

// largest returns the largest absolute value, at least tiny, or NaN if there is one.
func largest(values []float32) float32 {
	// Without their sign, floats are ordered as their bits are.
	top := math.Float32bits(tiny)
	for _, x := range values {
		top = max(top, math.Float32bits(x)&math.MaxInt32)
	}
	return math.Float32frombits(top)
}

// appendSteps appends magnitudes as little-endian uint16, with top stored as last.
func appendSteps(data []byte, values []float32, top float32, last int) []byte {
	for _, x := range values {
		data = binary.LittleEndian.AppendUint16(data, uint16(picture.Step(x, top, last+1)))
	}
	return data
}

func appendFloat(data []byte, x float32) []byte {
	return binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
}
