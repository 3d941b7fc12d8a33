package main

import (
	"math"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"snapmri/internal/batch"
	"snapmri/internal/pipeline"
	"snapmri/net"
	"snapmri/recon"
	"snapmri/sense"
)

// samplerFlags are the flags of every command that reconstructs, but for those of which sweep takes lists.
func samplerFlags() []cli.Flag {
	centre := rangeFlag("center-lines", 0, 1, math.MaxInt32, "with --accel, keep `N` lines in the centre")
	centre.DefaultText = "0.32/R of the lines"
	return []cli.Flag{
		centre,
		seedFlag(),
		modelFlag(),
		deviceFlag(),
		rangeFlag("cg-steps", 20, 1, recon.MaxCGSteps, "take at most `N` conjugate-gradient steps per solve"),
		rangeFlag("steps", 1, 1, recon.MaxSteps, "take `K` MeanFlow steps per draw"),
		&cli.Float64Flag{Name: "sigma", DefaultText: "estimated",
			Usage: "take the noise per real component of the stored k-space to be `S`"},
		&cli.StringFlag{Name: "noise", TakesFile: true, Usage: "take the noise from the noise scan in `FILE`"},
		switchFlag("no-noise-floor", "leave out the noise floor of a root sum of squares"),
	}
}

// samplerSettings reads samplerFlags.
func samplerSettings(c *cli.Context) (s pipeline.Settings, err error) {
	s.Options = recon.Options{Steps: c.Int("steps"), CGSteps: c.Int("cg-steps"), Seed: c.Uint64("seed"),
		NoNoiseFloor: c.Bool("no-noise-floor")}
	s.CentreLines, s.Sigma = c.Int("center-lines"), c.Float64("sigma")
	switch {
	case c.IsSet("sigma") && !(s.Sigma > 0 && s.Sigma <= math.MaxFloat32):
		return s, usagef("--sigma must be a positive number, not %v", s.Sigma)
	case c.IsSet("sigma") && c.IsSet("noise"):
		return s, usagef("--sigma and --noise both give the noise level; use one of them")
	case c.IsSet("noise"):
		s.Noise, err = batch.Fingerprint(c.Context, c.String("noise"))
	}
	return s, inFile(c.String("noise"), err)
}

// planBatch pairs the inputs of all shards with their noise scans, and chooses the devices.
func planBatch(c *cli.Context, inputs []batch.Input) (scans *pipeline.Scans, plan pipeline.Plan, err error) {
	if scans, err = pipeline.NewScans(c.Context, inputs, c.String("noise")); err == nil {
		plan, err = planDevices(c)
	}
	return scans, plan, err
}

func checkAccel(accel float64) error {
	if !(accel >= 1) || math.IsInf(accel, 0) {
		return usagef("--accel must be 1 or more, not %v", accel)
	}
	return nil
}

func checkMask(kind string) error {
	if !slices.Contains(sense.MaskKinds, kind) {
		return usagef("--mask must be one of %s, not %q", strings.Join(sense.MaskKinds, ", "), kind)
	}
	return nil
}

// loadModel returns the model that --model names.
func loadModel(c *cli.Context) (*net.Model, error) {
	if c.IsSet("model") && c.String("model") != "builtin" {
		return net.Load(c.String("model"))
	}
	return net.Builtin()
}
