//go:build cuda

package cuda_test

import (
	"math"
	"testing"

	"snapmri/device"
	"snapmri/device/cuda/cudatest"
)

func TestRandom(t *testing.T) {
	d := cudatest.Open(t)
	x := d.Alloc(device.Shape{N: 1, H: 1, W: 3, C: 200})
	d.Upload(x, make([]float32, 600))
	d.Random(x, 1<<40+5, 3)
	got := device.Read(d, x)
	if want, _ := device.Normals(1<<40+5, 3, 299); !(math.Abs(float64(got[598]-want)) < 1e-4) {
		t.Error(got[598], want)
	}
}
