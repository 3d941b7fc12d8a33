package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"snapmri/internal/atomicfile"
	"snapmri/internal/batch"
	"snapmri/internal/calibrate"
	"snapmri/recon"
	"snapmri/sense"
)

func calibrateCommand() *cli.Command {
	return &cli.Command{
		Name:      "calibrate",
		Usage:     "fit the uncertainty scale to a site's own fully sampled scans",
		ArgsUsage: "INPUT... --out MODEL",
		Description: `Undersamples the scans, and scales the uncertainty at each acceleration until its intervals cover
the chosen share of the anatomy. Writes a copy of the model with those scales.

Example:
   snapmri calibrate scans/ --out site.safetensors
   snapmri recon new/ --model site.safetensors --out results`,
		Flags: slices.Concat([]cli.Flag{
			outFlag("write the model to `MODEL`"),
			&cli.Float64Flag{Name: "coverage", Value: 0.9, Usage: "make the intervals that should cover a `SHARE` of the anatomy do so"},
			accelsFlag(),
			&cli.StringFlag{Name: "mask", DefaultText: "as fastMRI would",
				Usage:  "use the pattern `KIND`: " + strings.Join(sense.MaskKinds, ", "),
				Action: func(_ *cli.Context, kind string) error { return checkMask(kind) }},
			rangeFlag("draws", 16, 1, recon.MaxDraws, "take `M` posterior draws per image"),
			overwriteFlag(), threadsFlag(), jsonFlag(), quietFlag(),
		}, samplerFlags()),
		Action: runCalibrate,
	}
}

// calibrateConfig reads the flags.
func calibrateConfig(c *cli.Context) (config calibrate.Config, err error) {
	if config.Settings, err = samplerSettings(c); err != nil {
		return config, err
	}
	config.Settings.Draws, config.Settings.Kind, config.Coverage = c.Int("draws"), c.String("mask"), c.Float64("coverage")
	switch config.Accels, err = listOf(c, "accel", parseAccel); {
	case err != nil:
	case config.Accels[0] == 1:
		err = usagef("--accel must be above 1: a fully sampled scan has no uncertainty to scale")
	case !(config.Coverage >= 0.5 && config.Coverage <= 0.999):
		err = usagef("--coverage must be from 0.5 to 0.999, not %v", config.Coverage)
	case !c.Args().Present():
		err = usagef("calibrate needs fully sampled files or folders")
	}
	return config, err
}

func runCalibrate(c *cli.Context) error {
	config, err := calibrateConfig(c)
	if err != nil {
		return err
	}
	out, err := requireFlag(c, "out")
	if err != nil {
		return err
	}
	inputs, err := batch.Find(c.Args().Slice(), "")
	if err != nil {
		return err
	}
	// The starting model counts as an input: a calibration is written beside it, never over it.
	read := []string{c.String("model"), c.String("noise")}
	for _, in := range inputs {
		read = append(read, in.Path)
	}
	if err := checkModelOut(c, out, read); err != nil {
		return err
	}
	start, err := loadModel(c)
	if err != nil {
		return err
	}
	claim, err := atomicfile.TryBegin(out)
	if err != nil {
		return atomicfile.Describe(out, err)
	}
	defer claim.Close()
	if config.Scans, config.Plan, err = planBatch(c, inputs); err != nil {
		return err
	}
	var outcome error
	config.Batch = func(number int, inputs []batch.Input, job batch.Job) error {
		inform(c, "pass %d", number)
		err := runBatch(c, inputs, job, config.Plan.Reading)
		if errors.Is(err, errReported) {
			outcome, err = err, nil
		}
		return err
	}
	model, result, err := calibrate.Fit(start, inputs, config)
	if err != nil {
		return err
	}
	claim.Close()
	if err := atomicfile.Write(out, model.Write); err != nil {
		return err
	}
	if err := reportCalibration(c, result); err != nil {
		return err
	}
	inform(c, "wrote %s; give it to recon as --model", out)
	return outcome
}

func reportCalibration(c *cli.Context, r *calibrate.Result) (err error) {
	if c.Bool("json") {
		err = json.NewEncoder(c.App.Writer).Encode(r)
	} else {
		text := fmt.Sprintf("Coverage of the %.4g%% interval inside the anatomy, over %d files of %d patients:\n", 100*c.Float64("coverage"), r.Files, r.Patients) +
			"accel  scale  before  after  left out (lowest to highest patient)\n"
		for _, a := range r.Accels {
			text += fmt.Sprintf("x%-4g  %5.3f  %.3f   %.3f  %.3f (%.3f to %.3f)\n", a.Accel, a.Scale, a.Before, a.After, a.LeftOut, a.Lowest, a.Highest)
		}
		_, err = fmt.Fprint(c.App.Writer, text)
	}
	for _, a := range r.Accels {
		if a.Quiet {
			warn(c, "at x%g the thermal noise alone covers more than was asked, so no scale can reach that coverage", a.Accel)
		}
	}
	if r.Patients < calibrate.GoodPatients {
		warn(c, "too few files for a reliable scale: %d patients give a rough one, and %d or more are better", r.Patients, calibrate.GoodPatients)
	}
	if r.Seen > 0 {
		warn(c, "the starting model had been trained or calibrated on %d of these files; if it was trained on them, the scale is too small for new scans", r.Seen)
	}
	return err
}
