package batch

import (
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Stem is the path under out to which an input's outputs add their extensions:
// out/x for x.h5, and out/x.mrd for x.mrd.
func (in Input) Stem(out string) string {
	if filepath.Base(in.Name) == ".h5" {
		return filepath.Join(out, in.Name)
	}
	return filepath.Join(out, strings.TrimSuffix(in.Name, ".h5"))
}

// CheckOutputs makes sure that no two inputs share an output, and that no output is, or holds, an
// input or one of the other files that the run reads. Call it before sharding, with every path
// that the job may write. Its error is a mistake on the command line.
func CheckOutputs(inputs []Input, outputs func(Input) []string, alsoRead ...string) error {
	read := map[fileID]string{}
	for _, in := range inputs {
		markWithParents(read, in.Path)
	}
	for _, path := range alsoRead {
		markWithParents(read, path)
	}
	writer := map[string]string{}
	for _, in := range inputs {
		if in.Err != nil {
			continue
		}
		for _, output := range outputs(in) {
			if other, taken := writer[output]; taken {
				return fmt.Errorf("%s and %s would both be written to %s; name the folder above both, or run them with separate --out folders",
					other, in.Path, output)
			}
			writer[output] = in.Path
			if id, ok := identify(output); ok && read[id] != "" {
				return fmt.Errorf("writing %s would replace the input %s; choose another --out", output, read[id])
			}
		}
	}
	for output, path := range writer {
		for dir := filepath.Dir(output); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if other, taken := writer[dir]; taken {
				return fmt.Errorf("%s and %s would both be written to %s; rename one", other, path, dir)
			}
		}
	}
	return nil
}

// fileID is the same for every path and link that leads to one file.
type fileID struct{ device, inode uint64 }

func identify(path string) (fileID, bool) {
	var s unix.Stat_t
	err := unix.Stat(path, &s)
	return fileID{uint64(s.Dev), s.Ino}, err == nil
}

// markWithParents records that the file at path is lost if it, or a folder above it, is replaced.
func markWithParents(read map[fileID]string, path string) {
	at, err := filepath.EvalSymlinks(path)
	if err != nil || path == "" {
		return
	}
	at, _ = filepath.Abs(at)
	for id, ok := identify(at); ok && read[id] == ""; id, ok = identify(at) {
		read[id], at = path, filepath.Dir(at)
	}
}
