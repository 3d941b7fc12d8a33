package export

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// CheckPlace is for a caller that exports under a temporary stem. It fails if the export at fresh
// may not take the place of what is at path, by the rules of Write.
func CheckPlace(path, fresh string, keepExisting bool) error {
	if !exists(path) {
		return nil
	}
	if keepExisting {
		return checkSame(path, fresh)
	}
	return checkReplaceable(path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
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
