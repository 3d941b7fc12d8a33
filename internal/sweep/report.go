package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"snapmri/internal/atomicfile"
	"snapmri/internal/batch"
)

// The parts of a report, under Out.
const (
	summaryFile = "summary.json"
	csvFile     = "sweep.csv"
	jsonFile    = "sweep.json"
	plotsFolder = "plots"
	// PageFile is the page to open.
	PageFile = "report.html"
)

// reportFiles begins with the one that says how the others were made.
var reportFiles = []string{summaryFile, csvFile, jsonFile, PageFile}

// CheckReport fails if the report on inputs would replace something else: a report with other settings or on
// other files, or a file that no sweep wrote.
func (j *Job) CheckReport(inputs []batch.Input) error {
	if j.Overwrite {
		return nil
	}
	var then struct {
		Settings Settings
		Scored   []string
	}
	path := filepath.Join(j.Out, summaryFile)
	_, err := readJSON(path, &then)
	if errors.Is(err, fs.ErrNotExist) {
		return j.checkVacant()
	}
	if err == nil {
		err = j.checkSame(path, then.Settings)
	}
	names := map[string]bool{}
	for _, in := range inputs {
		names[string([]rune(in.Name))] = true // JSON has replaced invalid bytes likewise.
	}
	if i := slices.IndexFunc(then.Scored, func(name string) bool { return !names[name] }); err == nil && i >= 0 {
		return madeOtherwise(path, then.Scored[i]+" was among its inputs")
	}
	return err
}

func (j *Job) checkVacant() error {
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(j.Out, name))
		return err == nil
	}
	for _, name := range append(reportFiles[1:], plotsFolder) {
		// Another shard may have written its report meanwhile.
		if exists(name) && !exists(summaryFile) {
			return fmt.Errorf("%s is in the way, and not from a sweep; add --overwrite to replace it, or choose another --out", filepath.Join(j.Out, name))
		}
	}
	return nil
}

// Report gathers the records of inputs, which are those of all shards, and writes the report under Out.
// Shards take turns, so the last to finish leaves the whole report. With no scores, it writes nothing.
func (j *Job) Report(ctx context.Context, inputs []batch.Input) (*Summary, error) {
	page := filepath.Join(j.Out, PageFile)
	stage, err := atomicfile.Begin(page)
	if err != nil {
		return nil, err
	}
	defer stage.Close()
	if err := j.CheckReport(inputs); err != nil {
		return nil, err
	}
	s := &Summary{Version: j.Version, Settings: j.Settings, Overall: newGroup("", j.Settings)}
	names, err := j.build(ctx, stage.Path, inputs, s)
	if err != nil {
		return nil, errors.Join(atomicfile.Describe(page, err), ctx.Err())
	}
	for _, name := range names {
		destination := filepath.Join(j.Out, name)
		if err := os.MkdirAll(filepath.Dir(destination), 0o777); err != nil {
			return nil, atomicfile.Describe(destination, err)
		}
		if err := stage.Place(filepath.Join(stage.Path, name), destination); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// build writes the report into a new folder, fills in s, and returns the files' names.
func (j *Job) build(ctx context.Context, dir string, inputs []batch.Input, s *Summary) (names []string, err error) {
	if err := os.MkdirAll(filepath.Join(dir, plotsFolder), 0o777); err != nil {
		return nil, err
	}
	err = writeFile(filepath.Join(dir, csvFile), func(csv io.Writer) error {
		return writeFile(filepath.Join(dir, jsonFile), func(json io.Writer) error {
			w := newRows(csv, json)
			for _, in := range inputs {
				if r := j.gather(ctx, in, s); r != nil {
					w.add(in.Name, r, j.seen(r))
				}
			}
			return errors.Join(w.close(), ctx.Err())
		})
	})
	if err != nil || len(s.Scored) == 0 {
		return nil, err
	}
	charts := s.charts()
	names = slices.Clone(reportFiles)
	for _, c := range slices.Concat(charts...) {
		names = append(names, c.File)
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, c.File), c.SVG, 0o666))
	}
	return names, errors.Join(err, writeFile(filepath.Join(dir, summaryFile), asJSON(s)),
		writeFile(filepath.Join(dir, PageFile), func(w io.Writer) error { return j.writePage(w, s, charts) }))
}

// gather enters an input in s, and returns its record if it has one.
func (j *Job) gather(ctx context.Context, in batch.Input, s *Summary) *record {
	if in.Err != nil {
		s.Failed = append(s.Failed, failure{in.Name, in.Err.Error()})
		return nil
	}
	var skipped skip
	if _, err := readJSON(j.path(in, skipFile), &skipped); err == nil && reflect.DeepEqual(skipped.Settings, j.Settings) {
		if !skipped.Ignored {
			s.Failed = append(s.Failed, failure{in.Name, skipped.Reason})
		}
		return nil
	}
	r, err := j.load(ctx, in)
	if err != nil {
		s.Missing = append(s.Missing, in.Name)
		return nil
	}
	s.add(in.Name, r, j.seen(r))
	return r
}

// ReportFiles lists the files of the report, which all inputs share, as batch.CheckOutputs wants them.
func (j *Job) ReportFiles(batch.Input) (paths []string) {
	for _, name := range reportFiles {
		paths = append(paths, filepath.Join(j.Out, name))
	}
	return paths
}
