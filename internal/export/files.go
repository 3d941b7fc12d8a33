package export

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"snapmri/internal/atomicfile"
)

// writeFile creates a file and its folder with what fill writes.
func writeFile(path string, fill func(w io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<16)
	if err = fill(w); err == nil {
		err = w.Flush()
	}
	return errors.Join(err, f.Close())
}

// describe names the destination in an error that names the unfinished copy.
func describe(destination string, err error) error {
	var failed *fs.PathError
	if errors.As(err, &failed) && atomicfile.Within(failed.Path) {
		return atomicfile.Describe(destination, failed)
	}
	return err
}
