package pipeline

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"snapmri/internal/atomicfile"
	"snapmri/internal/batch"
	"snapmri/internal/export"
	"snapmri/internal/result"
	"snapmri/ismrmrd"
)

// H5 is the format of the result itself. The others are those of package export.
const H5 = "h5"

// Formats lists the formats that Recon can write.
func Formats() []string { return append([]string{H5}, export.Formats()...) }

// Recon is the batch job of the recon command.
type Recon struct {
	Out       string
	Formats   []string
	Overwrite bool
	Settings  Settings
	// Export holds the options of the other formats, and ExportFlags tells them apart in words.
	Export      export.Options
	ExportFlags string
	// Version is the program's.
	Version string
	Engine  *Engine
	Scans   *Scans
}

// Outputs lists every path that Run may write for an input.
func (r *Recon) Outputs(in batch.Input) (paths []string) {
	for _, format := range Formats() {
		paths = append(paths, outputPath(format, in.Stem(r.Out)))
	}
	return paths
}

func outputPath(format, stem string) string {
	if format == H5 {
		return stem + ".h5"
	}
	return export.Path(format, stem)
}

// job is Recon at work on one input. It builds all outputs in a hidden folder, whose lock keeps
// other runs away, and then moves them into place.
type job struct {
	*Recon
	task  *batch.Task
	stamp batch.Stamp
	// The outputs' paths begin with stem, and those of their unfinished copies with staged.
	stem, staged string
	pending      *atomicfile.Pending
	// previous is the record of the outputs that are already there, or nil.
	previous *record
}

func (j *job) path(format string) string { return outputPath(format, j.stem) }

// existing lists the formats that are there, whether or not this run asks for them.
func (j *job) existing() []string {
	return slices.DeleteFunc(Formats(), func(format string) bool { return !exists(j.path(format)) })
}

// Run is a batch.Job.
func (r *Recon) Run(ctx context.Context, task *batch.Task) (outcome batch.Outcome, err error) {
	j := &job{Recon: r, task: task, stem: task.Stem(r.Out)}
	if j.stamp, err = batch.NewStamp(task.Path); err != nil {
		return outcome, err
	}
	// A folder that cannot be written is no obstacle if the work is already done.
	pending, unwritable := atomicfile.TryBegin(j.path(H5))
	if errors.Is(unwritable, atomicfile.ErrBusy) {
		return outcome, unwritable
	}
	if unwritable == nil {
		defer pending.Close()
		j.pending, j.staged = pending, filepath.Join(pending.Path, filepath.Base(j.stem))
	}
	formats, err := j.plan(ctx)
	switch {
	case err != nil:
		return outcome, err
	case len(formats) == 0:
		return j.outcome(batch.Skipped, j.previous), nil
	case unwritable != nil:
		return outcome, unwritable
	}
	if err := os.Mkdir(pending.Path, 0o777); err != nil {
		return outcome, j.describeWrite(err)
	}
	if !r.Overwrite && exists(j.path(H5)) {
		task.DoneReading()
		return j.outcome(batch.Done, j.previous), j.publish(ctx, j.path(H5), formats, nil)
	}
	return j.fromScan(ctx, formats)
}

// plan returns the formats to make.
func (j *job) plan(ctx context.Context) (formats []string, err error) {
	existing := j.existing()
	if len(existing) == 0 {
		return j.Formats, nil
	}
	if j.previous, err = j.readRecord(ctx); err != nil || j.previous == nil {
		return j.Formats, err
	}
	if j.Overwrite { // Formats that are left out would go on showing the old result.
		return slices.DeleteFunc(Formats(), func(format string) bool {
			return !slices.Contains(existing, format) && !slices.Contains(j.Formats, format)
		}), nil
	}
	if err := j.checkSame(ctx, j.previous); err != nil {
		return nil, err
	}
	// With other export flags, an export is made again to see whether the one there is the same.
	return slices.DeleteFunc(slices.Clone(j.Formats), func(format string) bool {
		return slices.Contains(existing, format) && (format == H5 || j.previous.Settings[exportAttr] == j.ExportFlags)
	}), nil
}

func (j *job) fromScan(ctx context.Context, formats []string) (outcome batch.Outcome, err error) {
	scan, err := j.Scans.Open(ctx, j.task.Input)
	if j.task.Searched && errors.Is(err, ismrmrd.ErrResult) {
		return batch.Outcome{Status: batch.Ignored, Message: "it is a result, not a scan"}, nil
	}
	if err != nil {
		return outcome, err
	}
	if scan.Adjustment {
		return batch.Outcome{Status: batch.Ignored, Message: "it holds only noise or other adjustment scans"}, scan.Close()
	}
	info, err := j.reconstruct(ctx, scan, outputPath(H5, j.staged))
	if err = errors.Join(err, scan.Close()); err != nil {
		return outcome, err
	}
	fresh := recordOf(info)
	outcome = j.outcome(batch.Done, fresh)
	outcome.Notes = info.Notes
	return outcome, j.publish(ctx, outputPath(H5, j.staged), formats, fresh)
}

func (j *job) outcome(status batch.Status, r *record) batch.Outcome {
	o := batch.Outcome{Status: status, Images: r.Images, Flagged: r.Flagged}
	for _, format := range j.Formats {
		o.Outputs = append(o.Outputs, j.path(format))
	}
	return o
}

// publish makes formats from the result at source and moves them into place. Fresh is that
// result's record, or nil when it is the one already in place.
//
// Nothing moves until everything is built. Then old exports go first and new ones come last, so that
// whenever the process is killed, each export that is there belongs to the result that is there.
func (j *job) publish(ctx context.Context, source string, formats []string, fresh *record) error {
	exports := slices.DeleteFunc(slices.Clone(formats), func(format string) bool { return format == H5 })
	if err := j.stageExports(ctx, source, exports); err != nil {
		return err
	}
	keepsH5 := slices.Contains(formats, H5)
	if fresh != nil && !keepsH5 {
		if err := fresh.write(recordPath(j.staged)); err != nil {
			return atomicfile.Describe(recordPath(j.stem), err)
		}
	}
	var err error
	for _, format := range exports {
		if err == nil && j.Overwrite && exists(j.path(format)) {
			err = atomicfile.Describe(j.path(format), j.pending.Remove(j.path(format)))
		}
	}
	switch {
	case err != nil || fresh == nil:
	case !keepsH5:
		err = j.pending.Place(recordPath(j.staged), recordPath(j.stem))
	default:
		if err = j.pending.Place(source, j.path(H5)); err == nil {
			_ = os.Remove(recordPath(j.stem)) // If it stays, the result comes first.
		}
	}
	for _, format := range exports {
		if err == nil && !exists(j.path(format)) {
			err = j.pending.Place(outputPath(format, j.staged), j.path(format))
		}
	}
	return err
}

// stageExports builds exports in the hidden folder, and checks that each can take its place.
func (j *job) stageExports(ctx context.Context, source string, formats []string) error {
	if len(formats) == 0 {
		return nil
	}
	r, err := result.Open(ctx, source)
	if err != nil {
		return err
	}
	for _, format := range formats {
		if err := export.Write(ctx, format, r, j.staged, j.Export); err != nil {
			return j.describeExport(format, err)
		}
		if err := export.CheckPlace(j.path(format), outputPath(format, j.staged), !j.Overwrite); err != nil {
			return err
		}
	}
	return nil
}
