package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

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

// What is kept of an input: its record and its picture, or the reason why it has none.
const (
	recordFile  = ".json"
	pictureFile = ".png"
	skipFile    = ".skipped"
)

func (j *Job) path(in batch.Input, kind string) string {
	return filepath.Join(j.Out, "files", in.Name+kind)
}

// Outputs lists every path that Run may write for an input.
func (j *Job) Outputs(in batch.Input) []string {
	return []string{j.path(in, recordFile), j.path(in, pictureFile), j.path(in, skipFile)}
}

// record holds the scores of one input, with no patient details.
type record struct {
	Settings    Settings `json:"settings"`
	Fingerprint string   `json:"fingerprint"`
	Stamp       string   `json:"stamp"`
	Acquisition string   `json:"acquisition"`
	Images      int      `json:"images"`
	Flagged     []int    `json:"flagged,omitempty"`
	// NoiseSource is set for a scan that names a noise scan, which may or may not have been among the inputs.
	NoiseSource string `json:"noise_source,omitempty"`
	// Figures has one entry for each of the settings' cells.
	Figures []map[string]float64 `json:"figures"`
}

// skip says why an input has no scores, so that another shard's report can list it.
type skip struct {
	Settings Settings `json:"settings"`
	Reason   string   `json:"reason"`
	Ignored  bool     `json:"ignored,omitempty"`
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
	case err == nil:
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
			return j.outcome(batch.Skipped, task, r, nil), j.checkNoise(ctx, task.Input, r)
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
	r.Flagged = v.flagged
	for _, total := range v.totals {
		r.Figures = append(r.Figures, total.Values())
	}
	return j.outcome(batch.Done, task, r, scan.Notes), j.store(task.Input, claim, r, &v.example)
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

// store puts the picture and the record in place, in such an order that they always belong together.
func (j *Job) store(in batch.Input, claim *atomicfile.Pending, r *record, e *example) error {
	path := j.path(in, recordFile)
	if err := writeFile(claim.Path, asJSON(r)); err != nil {
		return atomicfile.Describe(path, err)
	}
	err := atomicfile.Write(j.path(in, pictureFile), func(w io.Writer) error {
		if err := e.encode(w); err != nil {
			return err
		}
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	return claim.Commit()
}

func (j *Job) outcome(status batch.Status, task *batch.Task, r *record, notes []string) batch.Outcome {
	if j.seen(r) {
		notes = append(notes, "The model was trained or calibrated on this file, so its scores are optimistic.")
	}
	return batch.Outcome{Status: status, Outputs: []string{j.path(task.Input, recordFile)}, Images: r.Images, Flagged: r.Flagged, Notes: notes}
}

func (j *Job) seen(r *record) bool { return slices.Contains(j.Seen, r.Fingerprint) }

// load returns the record of an input, if it was made from that input as it is now and with these settings.
func (j *Job) load(ctx context.Context, in batch.Input) (*record, error) {
	path, r := j.path(in, recordFile), &record{}
	written, err := readJSON(path, r)
	if err != nil {
		return nil, err
	}
	if err := j.checkSame(path, r.Settings); err != nil {
		return nil, err
	}
	if len(r.Figures) != len(j.cells()) {
		return nil, madeOtherwise(path, "other methods")
	}
	stamp, err := batch.NewStamp(in.Path)
	if err != nil || stamp.Proves(r.Stamp, written) {
		return r, err
	}
	fingerprint, err := batch.Fingerprint(ctx, in.Path)
	if err == nil && fingerprint != r.Fingerprint {
		err = madeOtherwise(path, "the input was another")
	}
	return r, err
}

// readJSON decodes a file, and tells when it was written.
func readJSON(path string, value any) (written time.Time, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return written, err
	}
	text, err := os.ReadFile(path)
	if err == nil && json.Unmarshal(text, value) != nil {
		err = fmt.Errorf("%s is damaged or not from a sweep; add --overwrite to replace it, or choose another --out", path)
	}
	return info.ModTime(), err
}

func asJSON(value any) func(io.Writer) error {
	return func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", " ")
		return encoder.Encode(value)
	}
}

func writeFile(path string, fill func(io.Writer) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fill(f), f.Close())
}
