package main

import (
	"cmp"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"snapmri/internal/batch"
	"snapmri/internal/pipeline"
	"snapmri/internal/sweep"
	"snapmri/recon"
	"snapmri/sense"
)

func sweepCommand() *cli.Command {
	return &cli.Command{
		Name:      "sweep",
		Usage:     "undersample fully sampled scans, reconstruct, score and plot",
		ArgsUsage: "INPUT... --out DIR",
		Description: `Compares several methods with the fully sampled image, and checks the uncertainty against the
error. Writes report.html, sweep.csv and sweep.json. Running the same command again finishes
what is missing, and shards that share --out merge into one report.

Examples:
   snapmri sweep scans/ --out report
   snapmri sweep scans/ --out masks --accel 2,4,6,8 --mask random,equispaced`,
		Flags: slices.Concat(batchFlags(), []cli.Flag{
			accelsFlag(),
			&cli.StringFlag{Name: "mask", DefaultText: "as fastMRI would",
				Usage: "use each pattern in `LIST`, from " + strings.Join(sense.MaskKinds, ",")},
			&cli.StringFlag{Name: "draws", Value: "1,4,16",
				Usage: "average each number of draws in `LIST`; the snapmri method takes the largest"},
			&cli.StringFlag{Name: "snr", DefaultText: "the scan as it is",
				Usage: "resynthesise the k-space and add noise at each input SNR in `LIST`, in dB, as the SNaP paper does"},
		}, samplerFlags()),
		Action: runSweep,
	}
}

func runSweep(c *cli.Context) error {
	settings, err := sweepSettings(c)
	if err != nil {
		return err
	}
	job := &sweep.Job{Settings: settings, Out: c.String("out"), Overwrite: c.Bool("overwrite"), Version: version()}
	all, share, err := findInputs(c, job.Outputs, c.String("model"), c.String("noise"))
	if err != nil {
		return err
	}
	if err := batch.CheckOutputs([]batch.Input{{}}, job.ReportFiles, append(c.Args().Slice(), c.String("model"), c.String("noise"))...); err != nil {
		return usageError{err}
	}
	model, err := loadModel(c)
	if err != nil {
		return err
	}
	job.Model, job.Seen = model.Hash(), model.Seen
	if err := job.CheckReport(all); err != nil {
		return err
	}
	scans, plan, err := planBatch(c, all)
	if err != nil {
		return err
	}
	job.Scans, job.Engine = scans, pipeline.NewEngine(plan, model)
	defer job.Engine.Close()
	outcome := runBatch(c, share, job.Run, plan.Reading)
	if outcome != nil && !errors.Is(outcome, errReported) {
		return outcome
	}
	summary, err := job.Report(c.Context, all)
	if err != nil {
		return err
	}
	return cmp.Or(showSummary(c, summary), outcome)
}

func showSummary(c *cli.Context, s *sweep.Summary) (err error) {
	if len(s.Scored)+len(s.Missing)+len(s.Failed) == 0 {
		return errors.New("none of the inputs is a scan; give fully sampled k-space files")
	}
	if len(s.Scored) > 0 {
		if !c.Bool("json") {
			err = s.WriteTable(c.App.Writer)
		}
		inform(c, "report: %s", filepath.Join(c.String("out"), sweep.PageFile))
	}
	if s.Partial() != "" {
		warn(c, "%s", s.Partial())
	}
	return err
}

// sweepSettings reads the flags.
func sweepSettings(c *cli.Context) (s sweep.Settings, err error) {
	shared, err := samplerSettings(c)
	if err != nil {
		return s, err
	}
	if c.IsSet("snr") && (c.IsSet("sigma") || c.IsSet("noise")) {
		return s, usagef("--snr makes its own noise; leave out --sigma and --noise")
	}
	s = sweep.Settings{Steps: shared.Steps, CGSteps: shared.CGSteps, CentreLines: shared.CentreLines, Seed: shared.Seed,
		Sigma: shared.Sigma, Noise: shared.Noise, NoNoiseFloor: shared.NoNoiseFloor}
	if s.Accels, err = listOf(c, "accel", parseAccel); err != nil {
		return s, err
	}
	if s.Masks, err = listOf(c, "mask", func(kind string) (string, error) { return kind, checkMask(kind) }); err != nil {
		return s, err
	}
	if s.Draws, err = listOf(c, "draws", parseDraws); err != nil {
		return s, err
	}
	s.SNRs, err = listOf(c, "snr", parseSNR)
	return s, err
}

func parseDraws(text string) (int, error) {
	draws, err := strconv.Atoi(text)
	if err != nil || draws < 1 || draws > recon.MaxDraws {
		return 0, usagef("--draws takes whole numbers from 1 to %d, not %q", recon.MaxDraws, text)
	}
	return draws, nil
}

func parseSNR(text string) (float64, error) {
	snr, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(snr) <= 100) {
		return 0, usagef("--snr takes decibels from -100 to 100, not %q", text)
	}
	return snr, nil
}
