package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, e.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("folder holds %q, want %q", got, want)
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	name := strings.Repeat("n", 255)
	path := filepath.Join(t.TempDir(), "new", name)
	must(t, Write(path, text("old")))
	failure := errors.New("failure")
	err := Write(path, func(w io.Writer) error {
		return errors.Join(text(strings.Repeat("new", 1<<16))(w), failure)
	})
	if got, _ := os.ReadFile(path); !errors.Is(err, failure) || string(got) != "old" {
		t.Errorf("error %v, and %d bytes in place of the old 3", err, len(got))
	}
	wantEntries(t, filepath.Dir(path), name)
}

func TestAFolderIsReplacedWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "series")
	for _, name := range []string{"first", "second"} {
		p, err := Begin(path)
		must(t, err)
		must(t, os.MkdirAll(filepath.Join(p.Path, name), 0o777))
		must(t, p.Commit())
		p.Close()
		wantEntries(t, path, name)
	}
	if err := Write(path, text("file")); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a file over a folder gave %v", err)
	}
	wantEntries(t, path, "second")
	wantEntries(t, filepath.Dir(path), "series")
}

func TestTheNextWriterSparesALiveWriterAndRemovesADeadOne(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "x")
	p, err := Begin(path)
	must(t, err)
	must(t, os.WriteFile(p.Path, nil, 0o666))
	if _, err := TryBegin(path); !errors.Is(err, ErrBusy) {
		t.Errorf("a second writer got %v", err)
	}
	_, err = os.Stat(p.Path)
	must(t, err)

	must(t, p.stage.lock.Close()) // As a killed process would.
	must(t, Write(path, text("next")))
	wantEntries(t, dir, "x")
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	var writers atomic.Int32
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 10 {
				err := Write(filepath.Join(dir, "x"), func(w io.Writer) error {
					defer writers.Add(-1)
					if writers.Add(1) > 1 {
						return errors.New("two writers at once")
					}
					_, err := w.Write(make([]byte, 1<<17))
					return err
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	wantEntries(t, dir, "x")
}
