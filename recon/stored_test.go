package recon_test

import (
	"testing"

	"snapmri/device/cpu"
	"snapmri/internal/simd"
	"snapmri/ismrmrd"
	"snapmri/net"
	"snapmri/recon"
)

// A stored model must keep computing what it did when its format was released, which these figures record.
func TestFormat1ModelKeepsItsMeaning(t *testing.T) {
	file := must(ismrmrd.Open("../testdata/scan.h5"))
	defer func() { _ = file.Close() }()
	dev := cpu.NewWith(1, min(simd.Best(), simd.AVX2))
	defer dev.Close()
	r := recon.New(dev, must(net.Load("../testdata/model-v1.safetensors")))
	defer r.Close()
	got := reconstruct(r, must(file.Slice(0)), recon.Options{})
	for pixel, want := range map[int][2]float64{600: {1.9688e-04, 8.6285e-06}, 1170: {1.7659e-04, 7.9761e-06}, 1755: {1.1374e-04, 7.9937e-06}} {
		between(t, "the image over the recorded one", float64(got.Image[pixel])/want[0], 0.995, 1.005)
		between(t, "the uncertainty over the recorded one", float64(got.Uncertainty[pixel])/want[1], 0.995, 1.005)
	}
}
