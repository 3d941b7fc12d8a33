package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"snapmri/internal/batch"
	"snapmri/internal/pipeline"
	"snapmri/internal/result"
	"snapmri/recon"
	"snapmri/sense"
)

func reconCommand() *cli.Command {
	return &cli.Command{
		Name:      "recon",
		Usage:     "reconstruct files or folders: image plus uncertainty map",
		ArgsUsage: "INPUT... --out DIR",
		Description: `Reads fastMRI and ISMRMRD files, and searches folders for them. Running the same command
again finishes what is missing and leaves the rest alone.

Examples:
   snapmri recon scan.h5 --out results
   snapmri recon scans/ --out results --accel 4 --format h5,dicom`,
		Flags: slices.Concat(batchFlags(), []cli.Flag{
			formatFlag("h5,png", pipeline.Formats()),
			rangeFlag("draws", 16, 1, recon.MaxDraws, "take `M` posterior draws per image"),
			switchFlag("save-draws", "keep the draws in the result"),
			anonymizeFlag(),
			&cli.Float64Flag{Name: "accel", Usage: "undersample a fully sampled scan by `R` first", DefaultText: "as acquired",
				Action: func(_ *cli.Context, accel float64) error { return checkAccel(accel) }},
			&cli.StringFlag{Name: "mask", DefaultText: "as fastMRI would",
				Usage:  "with --accel, use the pattern `KIND`: " + strings.Join(sense.MaskKinds, ", "),
				Action: func(_ *cli.Context, kind string) error { return checkMask(kind) }},
		}, samplerFlags(), exportFlags()),
		Action: runRecon,
	}
}

func runRecon(c *cli.Context) error {
	job, err := reconJob(c)
	if err != nil {
		return err
	}
	all, share, err := findInputs(c, job.Outputs, c.String("model"), c.String("noise"), c.String("like"))
	if err != nil {
		return err
	}
	model, err := loadModel(c)
	if err != nil {
		return err
	}
	scans, plan, err := planBatch(c, all)
	if err != nil {
		return err
	}
	job.Scans, job.Engine = scans, pipeline.NewEngine(plan, model)
	defer job.Engine.Close()
	if job.Settings.Anonymize {
		warn(c, "%s", result.AnonymizeNotice)
	}
	return runBatch(c, share, job.Run, plan.Reading)
}

// reconJob reads the flags.
func reconJob(c *cli.Context) (*pipeline.Recon, error) {
	if !c.IsSet("accel") && (c.IsSet("mask") || c.IsSet("center-lines")) {
		return nil, usagef("--mask and --center-lines need --accel")
	}
	s, err := samplerSettings(c)
	if err != nil {
		return nil, err
	}
	s.Draws, s.Accel, s.Kind = c.Int("draws"), c.Float64("accel"), c.String("mask")
	s.SaveDraws, s.Anonymize = c.Bool("save-draws"), c.Bool("anonymize")
	job := &pipeline.Recon{Out: c.String("out"), Overwrite: c.Bool("overwrite"), Settings: s, Version: version()}
	if job.Formats, err = formatList(c, pipeline.Formats()); err != nil {
		return nil, err
	}
	if job.Export, err = exportOptions(c); err != nil {
		return nil, err
	}
	job.ExportFlags, err = describeExportFlags(c)
	return job, err
}

// describeExportFlags lists the export flags that are in use, with a digest for the file of --like.
func describeExportFlags(c *cli.Context) (string, error) {
	var words []string
	for _, name := range []string{"flatten", "parametric-map"} {
		if c.Bool(name) {
			words = append(words, "--"+name)
		}
	}
	if c.IsSet("like") {
		fingerprint, err := batch.Fingerprint(c.Context, c.String("like"))
		if err != nil {
			return "", inFile(c.String("like"), err)
		}
		words = append(words, "--like", fingerprint)
	}
	return strings.Join(words, " "), nil
}
