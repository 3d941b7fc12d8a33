package ismrmrd

import (
	"cmp"
	"fmt"
	"slices"
)

// NoiseScan is a measurement of the receivers' noise. It is plain data.
type NoiseScan struct {
	// ID is the measurement ID by which other scans name it: see Header.NoiseID.
	ID    string
	Coils int
	// CoilNames has a name for every channel, or is empty.
	CoilNames []string
	// Covariance is E[n nᴴ] of one sample, at i*Coils + j.
	Covariance []complex128
	// Dwell is the time between two samples in microseconds, or zero when unknown.
	Dwell float64
}

// UseNoise makes noise, from another file, the source of Slice.Noise. source describes it for NoiseSource.
func (f *File) UseNoise(noise *NoiseScan, source string) error {
	channels, err := noise.channelsOf(f.Header.coilNames(f.Coils), f.Coils)
	if err != nil {
		return err
	}
	// Noise grows with bandwidth, and the receiver's filter passes less than its nominal share.
	scale := 1 / float64(cmp.Or(max(0, f.Header.System.NoiseBandwidth), 1))
	if noise.Dwell > 0 && f.dwell > 0 {
		scale *= noise.Dwell / f.dwell
	}
	f.covariance, f.NoiseSource = nil, source
	for _, i := range channels {
		for _, j := range channels {
			f.covariance = append(f.covariance, noise.Covariance[i*noise.Coils+j]*complex(scale, 0))
		}
	}
	return nil
}

// coilNames returns the header's names if they tell the channels apart.
func (h *Header) coilNames(coils int) []string {
	names := h.System.CoilNames
	if len(names) != coils || len(slices.Compact(slices.Sorted(slices.Values(names)))) != coils {
		return nil
	}
	return names
}

// channelsOf returns the noise scan's channel for each coil of a scan: by name, or else in order.
func (n *NoiseScan) channelsOf(names []string, coils int) ([]int, error) {
	byName := len(names) > 0 && len(n.CoilNames) > 0
	if !byName && n.Coils != coils {
		return nil, fmt.Errorf("the noise scan has %d channels and the scan has %d; use this scan's own noise scan", n.Coils, coils)
	}
	channels := make([]int, coils)
	for coil := range channels {
		if channels[coil] = coil; byName {
			channels[coil] = slices.Index(n.CoilNames, names[coil])
		}
		if channels[coil] < 0 {
			return nil, fmt.Errorf("the noise scan has no channel %.40q; use this scan's own noise scan", names[coil])
		}
	}
	return channels, nil
}
