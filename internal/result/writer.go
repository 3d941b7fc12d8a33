package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"snapmri/internal/hdf5"
)

// Writer fills a result file. Images and draws may come in any order and from several goroutines.
// Each goes straight to the file, so memory does not grow with their number.
type Writer struct {
	info                               *Info
	file                               *hdf5.File
	reconstruction, uncertainty, draws *hdf5.Dataset
	// missing counts the images and draws that are yet to be written.
	missing atomic.Int64
}

// Create starts a file at path for the sizes in info. The rest of info is stored by Finish, and may
// change until then. The caller must call Close, and should use package atomicfile for path.
func Create(path string, info *Info) (*Writer, error) {
	f, err := hdf5.Create(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{info: info, file: f}
	n := len(info.Images)
	w.missing.Store(int64(n * (1 + info.Draws)))
	w.reconstruction, err = createPixels[float32](f, reconstructionData, n, info.Height, info.Width)
	if err == nil {
		w.uncertainty, err = createPixels[float32](f, uncertaintyData, n, info.Height, info.Width)
	}
	if err == nil && info.Draws > 0 {
		w.draws, err = createPixels[complex64](f, drawsData, n, info.Draws, info.Height, info.Width)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// createPixels makes a dataset and writes its first value. That fixes its place in the file, so
// that the file's bytes do not depend on the order of later writes.
func createPixels[T any](f *hdf5.File, name string, shape ...int) (*hdf5.Dataset, error) {
	first := make([]T, 1)
	d, err := f.CreateDataset(name, first[0], shape...)
	if err != nil {
		return nil, err
	}
	return d, d.Write(first, make([]int, len(shape))...)
}

// WriteImage stores one image and its uncertainty map.
func (w *Writer) WriteImage(image int, reconstruction, uncertainty []float32) error {
	w.missing.Add(-1)
	return cmp.Or(w.reconstruction.Write(reconstruction, image), w.uncertainty.Write(uncertainty, image))
}

// WriteDraw stores one draw of one image.
func (w *Writer) WriteDraw(image, draw int, pixels []complex64) error {
	w.missing.Add(-1)
	return w.draws.Write(pixels, image, draw)
}

// Finish stores the Info and completes the file.
func (w *Writer) Finish() error {
	if n := w.missing.Load(); n != 0 {
		return fmt.Errorf("%d images or draws were not written", n)
	}
	for _, c := range columns {
		if err := c.write(w.file, w.info.Images); err != nil {
			return err
		}
	}
	if err := cmp.Or(w.file.Write(headerData, w.info.Header), w.file.Write(notesData, w.info.Notes)); err != nil {
		return err
	}
	attrs := map[string]any{formatAttr: int64(FormatVersion)}
	maps.Copy(attrs, w.info.Settings)
	for name, text := range w.info.textAttrs() {
		if *text != "" {
			attrs[name] = *text
		}
	}
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		if err := w.file.SetAttr(name, attrs[name]); err != nil {
			return err
		}
	}
	return w.file.Close()
}

// Close releases the file, which is of no use unless Finish has succeeded.
func (w *Writer) Close() { _ = w.file.Close() }
