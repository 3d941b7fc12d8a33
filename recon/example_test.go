package recon_test

import (
	"fmt"
	"log"

	"snapmri/device/cpu"
	"snapmri/ismrmrd"
	"snapmri/net"
	"snapmri/recon"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	file, err := ismrmrd.Open("../testdata/scan.h5")
	check(err)
	slice, err := file.Slice(0)
	check(err)
	check(file.Close())
	problem, err := recon.Prepare(slice, 0) // coil maps and noise level
	check(err)

	model, err := net.Builtin()
	check(err)
	dev := cpu.New(2)
	defer dev.Close()
	r := recon.New(dev, model)
	defer r.Close()
	result, err := r.Run(problem, recon.Options{Draws: 16})
	check(err)
	fmt.Printf("%d x %d at x%.0f, flagged: %t\n", result.Height, result.Width, result.Accel, result.Flagged)
	// Output: 48 x 48 at x2, flagged: false
}
