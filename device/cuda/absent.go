//go:build !cuda

package cuda

import (
	"errors"

	"snapmri/device"
)

// Count returns the number of GPUs, which is zero in a build without the cuda tag.
func Count() int { return 0 }

// Open fails in a build without the cuda tag.
func Open(int) (device.Device, error) {
	return nil, errors.New("this program was built without CUDA; rebuild it with the cuda build tag")
}
