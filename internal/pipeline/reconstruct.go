package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"syscall"

	"snapmri/internal/atomicfile"
	"snapmri/internal/batch"
	"snapmri/internal/reader"
	"snapmri/internal/result"
	"snapmri/ismrmrd"
	"snapmri/recon"
)

// reconstruct writes the result for scan to path, and returns what the file says of itself.
func (j *job) reconstruct(ctx context.Context, scan *reader.File, path string) (*result.Info, error) {
	mask, err := j.Settings.Mask(&scan.Scan, filepath.Base(j.task.Path))
	if err != nil {
		return nil, err
	}
	if lines := ismrmrd.CentreLines(mask); mask != nil && lines < ismrmrd.MinCentreLines {
		return nil, fmt.Errorf("--accel %g leaves no usable centre: coil maps need %d adjacent lines and the mask keeps %d; raise --center-lines or lower --accel",
			j.Settings.Accel, ismrmrd.MinCentreLines, lines)
	}
	info := j.newInfo(scan)
	w, err := result.Create(path, info)
	if err != nil {
		return nil, j.describeWrite(err)
	}
	defer w.Close()

	// The fingerprint is taken meanwhile, and its reading fills the cache ahead of the images'.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var fingerprint string
	hashed := make(chan error, 1)
	go func() {
		var err error
		fingerprint, err = batch.Fingerprint(ctx, j.task.Path)
		hashed <- err
	}()
	err = j.Engine.EachImage(ctx, j.task, len(info.Images), func(ctx context.Context, i int) error {
		problem, err := j.prepare(ctx, scan, mask, i)
		if err != nil {
			return err
		}
		return j.sample(ctx, problem, w, i, &info.Images[i])
	})
	if err == nil {
		err = <-hashed
	}
	if changed := j.stamp.Check(j.task.Path); changed != nil {
		return nil, changed
	}
	if err != nil {
		return nil, err
	}
	info.Fingerprint = fingerprint
	return info, j.describeWrite(w.Finish())
}

func (j *job) newInfo(scan *reader.File) *result.Info {
	info := &result.Info{
		Source: filepath.Base(j.task.Path), Stamp: j.stamp.String(), Version: j.Version, Model: j.Engine.ModelHash,
		Header: scan.XML, Acquisition: scan.Acquisition, PatientID: scan.PatientID, Notes: scan.Notes,
		Height: scan.Height, Width: scan.Width, Images: make([]result.Image, len(scan.Images)),
	}
	for i, image := range scan.Images {
		info.Images[i].Image = image
	}
	if j.Settings.SaveDraws {
		info.Draws = j.Settings.Draws
	}
	if j.Settings.Anonymize {
		info = result.Anonymize(info)
	}
	info.Settings = j.Settings.attrs(scan.Acquisition)
	info.Settings[exportAttr] = j.ExportFlags
	return info
}

// spare holds slices that have been prepared, for their memory.
var spare = sync.Pool{New: func() any { return new(ismrmrd.Slice) }}

// prepare does the host's share of image i.
func (j *job) prepare(ctx context.Context, scan *reader.File, mask []bool, i int) (*recon.Problem, error) {
	slice, err := scan.SliceInto(ctx, spare.Get().(*ismrmrd.Slice).KSpace, i)
	if err != nil {
		return nil, err
	}
	defer spare.Put(slice)
	if mask != nil {
		slice.Keep(mask)
	}
	problem, err := recon.Prepare(slice, j.Settings.Sigma)
	if err != nil {
		return nil, fmt.Errorf("image %d: %w", i, err)
	}
	return problem, nil
}

// sample does the device's share of image i, and stores it.
func (j *job) sample(ctx context.Context, problem *recon.Problem, w *result.Writer, i int, image *result.Image) error {
	options := j.Settings.Options
	options.Image = i
	if j.Settings.SaveDraws {
		options.Each = func(draw int, pixels []complex64) error { return j.describeWrite(w.WriteDraw(i, draw, pixels)) }
	}
	var r *recon.Result
	err := j.Engine.Do(ctx, j.task, func(reconstructor *recon.Reconstructor) (err error) {
		r, err = reconstructor.Run(problem, options)
		return err
	})
	if err != nil {
		return fmt.Errorf("image %d: %w", i, err)
	}
	image.Accel, image.Noise, image.Misfit, image.Flagged = r.Accel, r.Noise, r.Misfit, r.Flagged
	return j.describeWrite(w.WriteImage(i, r.Image, r.Uncertainty))
}

func (j *job) describeWrite(err error) error { return atomicfile.Describe(j.path(H5), err) }

// describeExport names the output in an error that names its hidden, unfinished copy.
func (j *job) describeExport(format string, err error) error {
	if errors.As(err, new(syscall.Errno)) {
		return atomicfile.Describe(j.path(format), err)
	}
	return err
}
