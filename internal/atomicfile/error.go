package atomicfile

import (
	"errors"
	"fmt"
	"syscall"
)

// Describe words a failure to write destination: it names that path in place of the hidden one,
// and says what to do. It returns nil for nil.
func Describe(destination string, err error) error {
	if err == nil {
		return nil
	}
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	advice := ""
	switch errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG:
		advice = "; free some space and run the command again"
	case syscall.EACCES, syscall.EPERM, syscall.EROFS:
		advice = "; choose a folder that you may write to"
	case syscall.ENOTDIR, syscall.EISDIR, syscall.EEXIST:
		advice = "; move what is in the way or choose another place"
	}
	return fmt.Errorf("cannot write %s: %w%s", destination, err, advice)
}
