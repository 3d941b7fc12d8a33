//go:build cuda

package cuda

import "snapmri/device"

func (d *gpu) Encode([]device.Acquisition) device.Encoding { panic("not written yet") }
