package atomicfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	stagePrefix = ".snapmri-partial-"
	lockName    = "lock"
)

// stage is the locked, hidden folder in which one destination is built.
type stage struct {
	dir  string
	lock *os.File
}

// stagePath hashes the destination's name, which may already be as long as names can be.
func stagePath(destination string) string {
	sum := sha256.Sum256([]byte(filepath.Base(destination)))
	return filepath.Join(filepath.Dir(destination), fmt.Sprintf("%s%x", stagePrefix, sum[:8]))
}

// Within reports whether path is, or lies in, a folder of unfinished content.
func Within(path string) bool { return strings.Contains("/"+path, "/"+stagePrefix) }

// openStage creates and locks dir, and empties it of a killed writer's content.
func openStage(dir string, wait bool) (*stage, error) {
	how := syscall.LOCK_EX
	if !wait {
		how |= syscall.LOCK_NB
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return nil, err
	}
	// A writer that finishes removes the folder and its lock under our feet; then we start over.
	for {
		if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o666)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) {
			continue
		}
		if err != nil {
			_ = os.Remove(dir)
			return nil, err
		}
		s := &stage{dir, lock}
		switch err := syscall.Flock(int(lock.Fd()), how); {
		case errors.Is(err, syscall.EWOULDBLOCK):
			_ = lock.Close()
			return nil, ErrBusy
		case errors.Is(err, syscall.EINTR), err == nil && !s.current():
			_ = lock.Close()
		case err == nil:
			s.empty()
			return s, nil
		default:
			// The file system has no locks, so other content may be a live writer's.
			return s, nil
		}
	}
}

// current reports whether the open lock is still the one in the folder.
func (s *stage) current() bool {
	open, err := s.lock.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(s.lock.Name())
	return err == nil && os.SameFile(open, named)
}

func (s *stage) empty() {
	entries, _ := os.ReadDir(s.dir)
	for _, e := range entries {
		if e.Name() != lockName {
			_ = os.RemoveAll(filepath.Join(s.dir, e.Name()))
		}
	}
}

// close may be called more than once.
func (s *stage) close() {
	if s.current() {
		_ = os.Remove(s.lock.Name())
	}
	_ = s.lock.Close()
	_ = os.Remove(s.dir)
}
