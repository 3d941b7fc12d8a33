// Package batch runs a job over many files: it finds them, shares them out, runs several at a
// time, and reports progress and outcomes. It knows nothing of what the job does.
package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Input is one file of a batch.
type Input struct {
	// Path is where the file is. Name is its place under the output folder: its path below the
	// folder that was searched, or its base name.
	Path, Name string
	// Searched tells a file that was found in a folder from one that the user named.
	Searched bool
	// Size is in bytes.
	Size int64
	// Err is why the file or folder cannot be read. Run reports it as a failure.
	Err error
}

// Find lists the named files and the HDF5 files under the named folders, sorted by Name.
// It follows links, and enters neither out nor hidden folders. A file named twice counts once.
// Its error is a mistake on the command line.
func Find(paths []string, out string) ([]Input, error) {
	var f finder
	if info, err := os.Stat(out); err == nil {
		if !info.IsDir() {
			return nil, fmt.Errorf("--out %s is a file; name a folder", out)
		}
		f.out = info
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil || !info.IsDir():
			f.add(Input{Path: path, Name: filepath.Base(path)}, info, err)
		case os.SameFile(info, f.out):
			return nil, fmt.Errorf("%s is the --out folder, which is never searched; choose another --out", path)
		default:
			f.search(path, "", []fs.FileInfo{info})
		}
	}
	slices.SortFunc(f.inputs, func(a, b Input) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Path, b.Path))
	})
	return slices.CompactFunc(f.inputs, func(a, b Input) bool {
		return a.Name == b.Name && (a.Path == b.Path || sameFile(a.Path, b.Path))
	}), nil
}

type finder struct {
	out    fs.FileInfo
	inputs []Input
}

func (f *finder) add(in Input, info fs.FileInfo, err error) {
	switch {
	case err != nil:
		in.Err = unreadable(err)
	case !info.Mode().IsRegular():
		in.Err = errors.New("not a regular file; save the data to a file first")
	default:
		in.Size = info.Size()
	}
	f.inputs = append(f.inputs, in)
}

// search adds what is under dir, whose Name is name. Parents holds dir and the folders above it,
// to which a link may lead back.
func (f *finder) search(dir, name string, parents []fs.FileInfo) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		f.add(Input{Path: dir, Name: name, Searched: true}, nil, err)
	}
	for _, e := range entries {
		in := Input{Path: filepath.Join(dir, e.Name()), Name: filepath.Join(name, e.Name()), Searched: true}
		hidden := strings.HasPrefix(e.Name(), ".")
		info, err := os.Stat(in.Path)
		switch {
		case err == nil && info.IsDir():
			isIt := func(other fs.FileInfo) bool { return os.SameFile(info, other) }
			if !hidden && !isIt(f.out) && !slices.ContainsFunc(parents, isIt) {
				f.search(in.Path, in.Name, append(parents, info))
			}
		case !hidden && hasScanExtension(in.Name), err == nil && info.Mode().IsRegular() && isHDF5(in.Path):
			f.add(in, info, err)
		}
	}
}

// hasScanExtension reports whether a name promises a scan, so that other contents are a failure.
func hasScanExtension(name string) bool {
	return slices.Contains([]string{".h5", ".hdf5", ".mrd", ".ismrmrd"}, strings.ToLower(filepath.Ext(name)))
}

// isHDF5 looks for the format's signature, which is at byte 0, 512, 1024, 2048 and so on.
func isHDF5(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	var signature [8]byte
	for offset := int64(0); ; offset = max(512, 2*offset) {
		if _, err := f.ReadAt(signature[:], offset); err != nil {
			return false
		}
		if string(signature[:]) == "\x89HDF\r\n\x1a\n" {
			return true
		}
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
