package batch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// Fingerprint is a 128-bit digest of all of a file's bytes.
func Fingerprint(ctx context.Context, path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", unreadable(err)
	}
	defer func() { _ = f.Close() }()
	hash, buffer := xxh3.New128(), make([]byte, 256<<10)
	for ctx.Err() == nil {
		n, err := f.Read(buffer)
		_, _ = hash.Write(buffer[:n])
		if errors.Is(err, io.EOF) {
			return fmt.Sprintf("%x", hash.Sum(nil)), nil
		}
		if err != nil {
			return "", unreadable(err)
		}
	}
	return "", ctx.Err()
}

// Stamp is what the file system knows of a file. It costs no reading, and any write changes it.
type Stamp struct {
	size  int64
	inode uint64
	// modified can be set by a program, as cp -p does. changed cannot.
	modified, changed time.Time
}

// NewStamp returns the stamp that the file at path has now.
func NewStamp(path string) (Stamp, error) {
	var s unix.Stat_t
	if err := unix.Stat(path, &s); err != nil {
		return Stamp{}, unreadable(err)
	}
	return Stamp{s.Size, s.Ino, time.Unix(s.Mtim.Unix()), time.Unix(s.Ctim.Unix())}, nil
}

// String is a digest, which gives away no date.
func (s Stamp) String() string {
	sum := sha256.Sum256(fmt.Append(nil, s.size, s.inode, s.modified.UnixNano(), s.changed.UnixNano()))
	return fmt.Sprintf("%x", sum[:16])
}

// clockTick is the step of the coarsest file system's clock.
const clockTick = 2 * time.Second

// Proves reports whether the file is sure to be as it was when the stamp recorded was written down.
// A stamp that was still fresh then proves nothing: a write in the same tick would not have shown.
func (s Stamp) Proves(recorded string, written time.Time) bool {
	return s.String() == recorded && written.Sub(s.changed) > clockTick
}

// Check fails if the file at path has been written to since the stamp was taken.
func (s Stamp) Check(path string) error {
	now, err := NewStamp(path)
	if err == nil && (now.size != s.size || now.inode != s.inode || !now.modified.Equal(s.modified)) {
		return errors.New("the file changed while it was being read; run the command again when it is complete")
	}
	return err
}

// unreadable words a failure to read an input, whose name the report adds.
func unreadable(err error) error {
	var errno unix.Errno
	if errors.As(err, &errno) {
		return fmt.Errorf("%w; check the path and its permissions", errno)
	}
	return err
}
