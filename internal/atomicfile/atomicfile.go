// Package atomicfile makes a file or folder appear whole or not at all, even if the process is
// killed or the disk fills.
//
// The content is built in a hidden folder beside its destination, synced, and renamed into place.
// That folder is locked, so there is one writer per destination, and whoever takes the lock next
// removes what a killed writer left.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrBusy means that another writer is working on the same destination.
var ErrBusy = errors.New("another run is writing it")

// Pending is a file or folder that is not yet at its destination.
type Pending struct {
	// Path is where to create the content. Nothing is there yet.
	Path string

	destination string
	stage       *stage
}

// Begin claims destination, creating its parent folders, and waits for any other writer of it.
// The caller must call Close.
func Begin(destination string) (*Pending, error) { return begin(destination, true) }

// TryBegin is Begin, but returns ErrBusy instead of waiting.
func TryBegin(destination string) (*Pending, error) { return begin(destination, false) }

func begin(destination string, wait bool) (*Pending, error) {
	destination = filepath.Clean(destination)
	s, err := openStage(stagePath(destination), wait)
	if err != nil {
		return nil, Describe(destination, err)
	}
	// A random name keeps writers apart even on a file system without locks.
	return &Pending{Path: filepath.Join(s.dir, rand.Text()), destination: destination, stage: s}, nil
}

// Commit syncs the content and moves it to its destination. A file replaces a file and a folder
// replaces a folder. The claim lasts until Close.
func (p *Pending) Commit() error { return p.Place(p.Path, p.destination) }

// Place is Commit for a writer of several outputs, which it builds in a folder at Path.
// It moves one of them, content, to destination.
func (p *Pending) Place(content, destination string) error {
	return Describe(destination, p.place(content, destination))
}

func (p *Pending) place(content, destination string) error {
	err := filepath.WalkDir(content, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return flush(path)
	})
	if err != nil {
		return err
	}
	if isDir(content) && isDir(destination) {
		if err := p.Remove(destination); err != nil {
			return err
		}
	}
	if err := os.Rename(content, destination); err != nil {
		return err
	}
	return flush(filepath.Dir(destination))
}

// Remove takes away a file or a whole folder beside the destination in one step.
func (p *Pending) Remove(path string) error {
	if err := os.MkdirAll(p.bin(), 0o777); err != nil {
		return err
	}
	return os.Rename(path, filepath.Join(p.bin(), rand.Text()))
}

// Close discards whatever was not committed and gives up the claim.
func (p *Pending) Close() {
	// The next writer of this destination removes anything that stays.
	_ = os.RemoveAll(p.Path)
	_ = os.RemoveAll(p.bin())
	p.stage.close()
}

// bin is the folder for what has been removed.
func (p *Pending) bin() string { return p.Path + ".old" }

// Write creates or replaces the file at path with what fill writes. The writer is buffered.
func Write(path string, fill func(w io.Writer) error) error {
	p, err := Begin(path)
	if err != nil {
		return err
	}
	defer p.Close()
	f, err := os.Create(p.Path)
	if err != nil {
		return Describe(path, err)
	}
	w := bufio.NewWriterSize(f, 1<<16)
	if err = fill(w); err == nil {
		err = w.Flush()
	}
	var failed *fs.PathError
	switch err = cmp.Or(err, f.Close()); {
	case errors.As(err, &failed) && failed.Path == p.Path:
		return Describe(path, failed)
	case err != nil:
		return err
	}
	return p.Commit()
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// flush waits until the file or folder at path is on the disk.
func flush(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	err = f.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // Some network file systems cannot sync a folder.
	}
	return errors.Join(err, f.Close())
}
