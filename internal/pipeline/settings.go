package pipeline

import (
	"cmp"
	"fmt"

	"snapmri/ismrmrd"
	"snapmri/recon"
	"snapmri/sense"
)

// Settings are the flags that decide what a result holds.
type Settings struct {
	// Options' Image and Each are set for each image.
	recon.Options
	Undersampling
	// Sigma is the noise per real component, or zero to estimate it.
	Sigma float64
	// Noise is the fingerprint of the file given by --noise, or empty.
	Noise                string
	SaveDraws, Anonymize bool
}

// attrs returns the settings under their flags' names, for a scan with that acquisition attribute.
func (s Settings) attrs(acquisition string) map[string]any {
	return map[string]any{
		"draws": int64(s.Draws), "steps": int64(s.Steps), "cg-steps": int64(s.CGSteps), "seed": int64(s.Seed),
		"accel": s.Accel, "mask": s.kind(acquisition), "center-lines": int64(s.CentreLines),
		"sigma": s.Sigma, "noise": s.Noise, "no-noise-floor": s.NoNoiseFloor,
		"save-draws": s.SaveDraws, "anonymize": s.Anonymize,
	}
}

// Undersampling says how to undersample a fully sampled scan. The zero value leaves it as acquired.
type Undersampling struct {
	Accel float64
	// Kind is one of sense.MaskKinds, or empty for the one that fastMRI uses for the scan.
	Kind string
	// CentreLines is zero for fastMRI's share.
	CentreLines int
}

func (u Undersampling) kind(acquisition string) string {
	if u.Accel == 0 {
		return ""
	}
	return cmp.Or(u.Kind, sense.DefaultMask(acquisition))
}

// Mask returns the columns to keep of the scan with that base name, or nil to keep all.
func (u Undersampling) Mask(scan *ismrmrd.Scan, name string) ([]bool, error) {
	if u.Accel == 0 {
		return nil, nil
	}
	if scan.Accel > 1 {
		return nil, fmt.Errorf("it is already undersampled (x%.1f), and --accel needs a fully sampled scan; reconstruct it without --accel", scan.Accel)
	}
	return sense.Mask(u.kind(scan.Acquisition), name, scan.Cols, u.Accel, u.CentreLines)
}
