package cpu

import (
	"testing"

	"snapmri/device"
	"snapmri/internal/devicetest"
	"snapmri/internal/simd"
)

type whole struct{ *Device }

func (whole) Encode([]device.Acquisition) device.Encoding { return nil }

func TestConformance(t *testing.T) {
	for _, level := range simd.Levels() {
		t.Run(level.String(), func(t *testing.T) {
			d, tolerance := NewWith(3, level), devicetest.Float32
			defer d.Close()
			if level == simd.BF16 {
				tolerance = devicetest.BFloat16
			}
			devicetest.Run(t, whole{d}, tolerance)
		})
	}
}
