package export

import "os"

// CheckPlace is for a caller that exports under a temporary stem. It fails if the export at fresh
// may not take the place of what is at path, by the rules of Write.
func CheckPlace(path, fresh string, keepExisting bool) error {
	if _, err := os.Lstat(path); err != nil {
		return nil
	}
	if keepExisting {
		return checkSame(path, fresh)
	}
	return checkReplaceable(path)
}
