// Package export turns a result into what people open: a PNG sheet, DICOM series, NIfTI volumes
// or a viewer in one HTML file. Pixels are read an image at a time, and the same result and
// options always give the same bytes.
package export

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"snapmri/internal/atomicfile"
	"snapmri/internal/result"
)

// Options are the choices of an export. The zero value is the default.
type Options struct {
	// Flatten divides image and map by one smooth field, to remove coil shading.
	Flatten bool
	// Like, if set, gives DICOM its patient and study.
	Like *Exam
	// ParametricMap adds to DICOM the uncertainty in its true values.
	ParametricMap bool
	// KeepExisting leaves an earlier export alone. It is an error if that differs from this one.
	KeepExisting bool
}

// What every format tells its reader.
const (
	meaning     = "The map shows how far each pixel is expected to be from a fully sampled scan."
	caution     = "Low uncertainty does not rule out a missed finding."
	research    = "For research, not for diagnosis."
	flagged     = "FLAGGED: the data do not fit the model"
	unoriented  = "left and right unknown"
	flattenNote = "shading removed"
)

// formats gives each format's suffix and the function that creates its file or folder at path.
var formats = map[string]struct {
	suffix string
	create func(path string, v *volume) error
}{
	"png":   {".png", writeSheet},
	"nifti": {".nifti", writeNIfTI},
	"dicom": {".dicom", writeDICOM},
	"html":  {".html", writeViewer},
}

// Formats lists the formats that Write knows.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Path returns the file or folder that exists once a format is complete. stem is the result's
// path without ".h5".
func Path(format, stem string) string { return stem + formats[format].suffix }

// Write exports r to Path(format, stem), whole or not at all, replacing any earlier export.
// It may call r.Draw from several goroutines.
func Write(ctx context.Context, format string, r result.Result, stem string, o Options) error {
	f, ok := formats[format]
	if !ok {
		return fmt.Errorf("there is no format %q; choose from %v", format, Formats())
	}
	v, err := openVolume(ctx, r, o)
	if err != nil {
		return err
	}
	path := Path(format, stem)
	pending, err := atomicfile.Begin(path)
	if err != nil {
		return err
	}
	defer pending.Close()
	if err := f.create(pending.Path, v); err != nil {
		return describe(path, err)
	}
	if err := CheckPlace(path, pending.Path, o.KeepExisting); err != nil || o.KeepExisting && exists(path) {
		return err
	}
	return pending.Commit()
}
