//go:build cuda

package main

import (
	"os"
	"os/exec"
	"testing"

	"snapmri/device/cuda/cudatest"
	"snapmri/internal/scantest"
)

func TestAutoTakesAGPUThatAgreesWithTheCPU(t *testing.T) {
	// The stand-in for the driver lasts as long as its process, so it gets one of its own.
	const inChild = "SNAPMRI_TEST_STAND_IN"
	if os.Getenv(inChild) == "" {
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), inChild+"=1")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	cudatest.Open(t)
	withScans(t, "a.h5")
	_, messages := reconstruct(t, exitDone, "a.h5 --out gpu --device auto")
	wantText(t, messages, "device: cuda:0")
	reconstruct(t, exitDone, "a.h5 --out cpu")
	for image := range 3 { // Each has a stream of its own.
		got, _, err := openResult(t, "gpu/a.h5").Pixels(image)
		must(t, err)
		want, _, err := openResult(t, "cpu/a.h5").Pixels(image)
		must(t, err)
		if d := scantest.Distance(got, want); !(d < 0.01) {
			t.Errorf("image %d differs by %.2f%%", image, 100*d)
		}
	}
}
