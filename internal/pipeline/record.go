package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"snapmri/internal/batch"
	"snapmri/internal/result"
)

// exportAttr is the attribute that holds Recon.ExportFlags.
const exportAttr = "export_flags"

// record says how an input's outputs were made. It comes from the HDF5 result. Where that is not
// kept, it is a hidden JSON file beside the other outputs, with no patient details.
type record struct {
	Fingerprint, Stamp string
	Model, Acquisition string
	Settings           map[string]string
	Images             int
	Flagged            []int
	// Unpaired is set when the scan's noise scan was not found.
	Unpaired bool

	written time.Time
}

func recordOf(info *result.Info) *record {
	r := &record{Fingerprint: info.Fingerprint, Stamp: info.Stamp, Model: info.Model, Acquisition: info.Acquisition,
		Settings: map[string]string{}, Images: len(info.Images), Unpaired: slices.Contains(info.Notes, unpairedNote)}
	for name, value := range info.Settings {
		r.Settings[name] = fmt.Sprint(value)
	}
	for i, image := range info.Images {
		if image.Flagged {
			r.Flagged = append(r.Flagged, i)
		}
	}
	return r
}

func (r *record) write(path string) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}

func recordPath(stem string) string {
	return filepath.Join(filepath.Dir(stem), "."+filepath.Base(stem)+".snapmri-record")
}

// readRecord returns the record of the outputs that are there, or nil when there is none.
// A result that cannot be read counts as one made otherwise.
func (j *job) readRecord(ctx context.Context) (*record, error) {
	path := j.path(H5)
	if !exists(path) {
		path = recordPath(j.stem)
	}
	if !exists(path) {
		return nil, nil
	}
	file, err := os.Stat(path)
	r := &record{}
	switch {
	case err != nil:
	case !file.Mode().IsRegular():
		err = result.ErrNotResult
	case path == j.path(H5):
		var stored result.Result
		if stored, err = result.Open(ctx, path); err == nil {
			r = recordOf(stored.Info())
		}
	default:
		var text []byte
		if text, err = os.ReadFile(path); err == nil {
			err = json.Unmarshal(text, r)
		}
	}
	switch {
	case err == nil:
		r.written = file.ModTime()
	case errors.Is(err, result.ErrNotResult), errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("%s is in the way, and is not a result that snapmri may replace; move it or choose another --out", path)
	case !j.Overwrite:
		cause, _, _ := strings.Cut(err.Error(), "; ")
		return nil, fmt.Errorf("%s exists but cannot be read: %s; add --overwrite to replace it", path, cause)
	}
	return r, nil
}

// checkSame fails unless r is the record of this input and these settings.
func (j *job) checkSame(ctx context.Context, r *record) error {
	var differences []string
	now := j.Settings.attrs(r.Acquisition)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if then, value := r.Settings[name], fmt.Sprint(now[name]); then != value {
			differences = append(differences, fmt.Sprintf("--%s was %q, not %q", name, then, value))
		}
	}
	if r.Model != j.Engine.ModelHash {
		differences = append(differences, "the model was another")
	}
	if len(differences) == 0 && !j.stamp.Proves(r.Stamp, r.written) {
		fingerprint, err := batch.Fingerprint(ctx, j.task.Path)
		if err != nil {
			return err
		}
		if fingerprint != r.Fingerprint {
			differences = append(differences, "the input was another")
		}
	}
	if len(differences) == 0 && r.Unpaired {
		scan, err := j.Scans.Open(ctx, j.task.Input)
		if err != nil {
			return err
		}
		_ = scan.Close()
		if !slices.Contains(scan.Notes, unpairedNote) {
			differences = append(differences, "its noise scan was not among the inputs")
		}
	}
	if len(differences) > 0 {
		return fmt.Errorf("%s was made otherwise (%s); add --overwrite to replace it, or choose another --out",
			j.path(j.existing()[0]), strings.Join(differences, ", "))
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
