package export

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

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

// eachFile visits the file at root, or the files under it but for the hidden ones that desktops
// leave, with their paths from root.
func eachFile(root string, visit func(name string) error) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == ".DS_Store" {
			return err
		}
		return visit(strings.TrimPrefix(path, filepath.Clean(root)))
	})
}

// checkSame fails unless an earlier export has the names and bytes of a fresh one.
func checkSame(earlier, fresh string) error {
	var sums [2]string
	for i, root := range []string{earlier, fresh} {
		sum := sha256.New()
		err := eachFile(root, func(name string) error {
			f, err := os.Open(root + name)
			if err != nil {
				return err
			}
			_, err = io.Copy(sum, io.MultiReader(strings.NewReader(name), f))
			return errors.Join(err, f.Close())
		})
		if err != nil {
			return err
		}
		sums[i] = string(sum.Sum(nil))
	}
	if sums[0] != sums[1] {
		return fmt.Errorf("%s exists and differs from this export; add --overwrite or choose another --out", earlier)
	}
	return nil
}

// checkReplaceable protects a folder that holds a file of the user's, such as a segmentation.
func checkReplaceable(path string) error {
	ours := regexp.MustCompile(`^$|^/(image|uncertainty|overlay|parametric-map)(-(contrast|set|stack)\d+)*(\.nii\.gz|/\d+\.dcm)$`)
	return eachFile(filepath.Clean(path), func(name string) error {
		if !ours.MatchString(name) {
			return fmt.Errorf("cannot replace %s, which holds %s; move that file or choose another --out", path, name[1:])
		}
		return nil
	})
}
