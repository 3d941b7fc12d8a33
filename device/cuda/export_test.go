//go:build cuda

package cuda

import "snapmri/device"

// Held returns the bytes that d has taken from the driver.
func Held(d device.Device) int { return d.(*gpu).pool.held }
