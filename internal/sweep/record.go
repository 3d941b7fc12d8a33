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
	"strings"
	"time"

	"snapmri/internal/atomicfile"
	"snapmri/internal/batch"
)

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
	// Figures has one entry for each of the settings' cells. Those of a refused trial are empty.
	Figures []map[string]float64 `json:"figures"`
	// Refused names each trial that does not suit the input, with the reason.
	Refused []string `json:"refused,omitempty"`
}

var errIncomplete = errors.New("scored in some settings")

// complete fails if a trial was refused.
func (r *record) complete() error {
	if len(r.Refused) == 0 {
		return nil
	}
	return fmt.Errorf("%w, but not %s", errIncomplete, strings.Join(r.Refused, "; nor "))
}

// skip says why an input has no scores, so that another shard's report can list it.
type skip struct {
	Settings Settings `json:"settings"`
	Reason   string   `json:"reason"`
	Ignored  bool     `json:"ignored,omitempty"`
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
