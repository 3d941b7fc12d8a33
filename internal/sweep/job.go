package sweep

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"snapmri/internal/atomicfile"
	"snapmri/internal/batch"
	"snapmri/internal/pipeline"
)

// Job is the batch job of the sweep command.
type Job struct {
	Settings
	Out       string
	Overwrite bool
	// Seen holds the fingerprints of the files that the model was trained or calibrated on.
	Seen []string
	// Version is the program's.
	Version string
	Engine  *pipeline.Engine
	Scans   *pipeline.Scans
}

// Run is a batch.Job.
func (j *Job) Run(ctx context.Context, task *batch.Task) (batch.Outcome, error) {
	claim, err := atomicfile.TryBegin(j.path(task.Input, recordFile))
	if err != nil {
		return batch.Outcome{}, err
	}
	defer claim.Close()
	outcome, err := j.run(ctx, task, claim)
	var reason Ignored
	ignored, path := errors.As(err, &reason), j.path(task.Input, skipFile)
	switch {
	case err == nil || errors.Is(err, errIncomplete):
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return outcome, atomicfile.Describe(path, err)
		}
	case ctx.Err() == nil:
		// If this fails too, the report lists the file as missing.
		_ = atomicfile.Write(path, asJSON(skip{j.Settings, err.Error(), ignored}))
	}
	if ignored {
		return batch.Outcome{Status: batch.Ignored, Message: reason.Error()}, nil
	}
	return outcome, err
}

func (j *Job) run(ctx context.Context, task *batch.Task, claim *atomicfile.Pending) (outcome batch.Outcome, err error) {
	defer batch.Recover(&err)
	if !j.Overwrite {
		switch r, err := j.load(ctx, task.Input); {
		case err == nil:
			return j.outcome(batch.Skipped, task, r, nil), cmp.Or(j.checkNoise(ctx, task.Input, r), r.complete())
		case !errors.Is(err, fs.ErrNotExist):
			return outcome, err
		}
	}
	stamp, err := batch.NewStamp(task.Path)
	if err != nil {
		return outcome, err
	}
	scan, err := Open(ctx, j.Scans, task.Input)
	if err != nil {
		return outcome, err
	}
	defer func() { _ = scan.Close() }()
	r := &record{Settings: j.Settings, Stamp: stamp.String(), Acquisition: scan.Acquisition, Images: len(scan.Images)}
	if scan.Header.NoiseID() != "" && j.Noise == "" {
		r.NoiseSource = scan.NoiseSource
	}
	v := &volume{Job: j, task: task, scan: scan}
	if r.Fingerprint, err = batch.Fingerprint(ctx, task.Path); err == nil {
		err = v.score(ctx)
	}
	if changed := stamp.Check(task.Path); changed != nil {
		return outcome, changed
	}
	if err != nil {
		return outcome, err
	}
	r.Flagged, r.Refused = v.flagged, v.refused
	for _, total := range v.totals {
		for _, s := range total.scores {
			r.Figures = append(r.Figures, s.Values())
		}
	}
	return j.outcome(batch.Done, task, r, scan.Notes), cmp.Or(j.store(task.Input, claim, r, &v.example), r.complete())
}

// checkNoise fails if the input would now get another noise scan than it had for its record.
func (j *Job) checkNoise(ctx context.Context, in batch.Input, r *record) error {
	if r.NoiseSource == "" {
		return nil
	}
	scan, err := j.Scans.Open(ctx, in)
	if err != nil {
		return err
	}
	if scan.NoiseSource != r.NoiseSource {
		err = madeOtherwise(j.path(in, recordFile), "its noise level was "+r.NoiseSource)
	}
	return errors.Join(err, scan.Close())
}

func (j *Job) outcome(status batch.Status, task *batch.Task, r *record, notes []string) batch.Outcome {
	if j.seen(r) {
		notes = append(notes, "The model was trained or calibrated on this file, so its scores are optimistic.")
	}
	return batch.Outcome{Status: status, Outputs: []string{j.path(task.Input, recordFile)}, Images: r.Images, Flagged: r.Flagged, Notes: notes}
}

func (j *Job) seen(r *record) bool { return slices.Contains(j.Seen, r.Fingerprint) }
