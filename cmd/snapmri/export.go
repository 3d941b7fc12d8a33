package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/urfave/cli/v2"

	"snapmri/internal/batch"
	"snapmri/internal/export"
	"snapmri/internal/result"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "turn results into DICOM, NIfTI, PNG or an HTML viewer",
		ArgsUsage: "RESULT... --out DIR",
		Description: `Reads the .h5 results of recon, and searches folders for them. Only DICOM holds patient details.

Examples:
   snapmri export results/scan.h5 --out share --format html
   snapmri export results/scan.h5 --out pacs --format dicom --like localiser.dcm
   snapmri export results/ --out study --format dicom,nifti --anonymize`,
		Flags: slices.Concat(batchFlags(), []cli.Flag{
			formatFlag(strings.Join(export.Formats(), ","), export.Formats()),
			anonymizeFlag(),
		}, exportFlags()),
		Action: runExport,
	}
}

func runExport(c *cli.Context) (err error) {
	job := exportJob{out: c.String("out"), anonymize: c.Bool("anonymize")}
	if job.formats, err = formatList(c, export.Formats()); err != nil {
		return err
	}
	_, share, err := findInputs(c, job.outputs, c.String("like"))
	if err != nil {
		return err
	}
	if job.options, err = exportOptions(c); err != nil {
		return err
	}
	job.options.KeepExisting = !c.Bool("overwrite")
	if job.anonymize {
		warn(c, "%s", result.AnonymizeNotice)
	}
	collectEarly()
	err = runBatch(c, share, job.run, c.Int("threads"))
	if err == nil && !job.found.Load() && !c.IsSet("shard") {
		return errors.New("none of the inputs is a result; make results with snapmri recon, and export those")
	}
	return err
}

type exportJob struct {
	out       string
	formats   []string
	anonymize bool
	options   export.Options
	// found is set once an input turns out to be a result.
	found atomic.Bool
}

func (j *exportJob) outputs(in batch.Input) (paths []string) {
	for _, format := range j.formats {
		paths = append(paths, export.Path(format, in.Stem(j.out)))
	}
	return paths
}

func (j *exportJob) run(ctx context.Context, task *batch.Task) (outcome batch.Outcome, err error) {
	r, err := result.Open(ctx, task.Path)
	if task.Searched && errors.Is(err, result.ErrNotResult) {
		return batch.Outcome{Status: batch.Ignored, Message: "it is not a result"}, nil
	}
	if err != nil {
		return outcome, err
	}
	j.found.Store(true)
	if j.anonymize {
		r = anonymous{r, result.Anonymize(r.Info())}
	}
	images := r.Info().Images
	task.SetImages(len(images))
	outcome = batch.Outcome{Status: batch.Skipped, Images: len(images)}
	for i, format := range j.formats {
		path := j.outputs(task.Input)[i]
		if _, err := os.Lstat(path); err != nil || !j.options.KeepExisting {
			outcome.Status = batch.Done
		}
		if err := export.Write(ctx, format, r, task.Stem(j.out), j.options); err != nil {
			return outcome, err
		}
		outcome.Outputs = append(outcome.Outputs, path)
	}
	for i, image := range images {
		task.ImageDone()
		if image.Flagged {
			outcome.Flagged = append(outcome.Flagged, i)
		}
	}
	return outcome, nil
}

// anonymous is a result with its patient details removed.
type anonymous struct {
	result.Result
	info *result.Info
}

func (a anonymous) Info() *result.Info { return a.info }
