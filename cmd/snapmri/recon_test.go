package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/batch"
	"snapmri/internal/result"
)

// quick are the flags of a small reconstruction.
const quick = " --device cpu --accel 2 --draws 2 --cg-steps 4 "

// withScans moves into a new folder that has a small scan, each different, at every path.
func withScans(t *testing.T, paths ...string) {
	t.Chdir(t.TempDir())
	for i, path := range paths {
		snapmri(t, exitDone, "phantom", path, "--size", "32", "--coils", "3", "--slices", "3", "--seed", fmt.Sprint(i))
	}
}

// reconstruct runs recon with the quick flags and those in line. It returns each input's outcome, and the messages.
func reconstruct(t *testing.T, status int, line string) (map[string]batch.Outcome, string) {
	t.Helper()
	stdout, stderr := snapmri(t, status, strings.Fields("recon --json"+quick+line)...)
	return outcomes(t, stdout), stderr
}

func outcomes(t *testing.T, stdout string) map[string]batch.Outcome {
	all := map[string]batch.Outcome{}
	for line := range strings.Lines(stdout) {
		var o batch.Outcome
		must(t, json.Unmarshal([]byte(line), &o))
		all[o.Input] = o
	}
	return all
}

// contents gives a digest of every file under dir, and an empty string for every hidden folder.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case !entry.IsDir():
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = fmt.Sprintf("%x", sha256.Sum256(data))[:8]
		case strings.HasPrefix(entry.Name(), "."):
			files[name], err = "", fs.SkipDir
		}
		return err
	}))
	return files
}

func wantContents(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := contents(t, dir); !maps.Equal(got, want) {
		t.Errorf("%s holds %v\nwant %v", dir, got, want)
	}
}

func wantFiles(t *testing.T, dir, want string) {
	t.Helper()
	if got := strings.Join(slices.Sorted(maps.Keys(contents(t, dir))), " "); got != want {
		t.Errorf("%s holds %s\nwant %s", dir, got, want)
	}
}

func openResult(t *testing.T, path string) result.Result {
	r, err := result.Open(t.Context(), path)
	must(t, err)
	return r
}

func TestReconMirrorsAFolderDespiteBadFiles(t *testing.T) {
	withScans(t, "in/a.h5", "in/cut.h5", "in/sub/b.mrd", "in/sub/plain")
	must(t, os.Truncate("in/cut.h5", 5000))
	must(t, os.WriteFile("in/text.h5", []byte("text"), 0o666))
	must(t, os.WriteFile("in/README", []byte("text"), 0o666))
	reconstruct(t, exitDone, "in/a.h5 --out in/earlier")
	for _, good := range []batch.Status{batch.Done, batch.Skipped} {
		all, messages := reconstruct(t, exitFailed, "in missing.h5 --out in/out")
		got := map[string]batch.Status{}
		for input, o := range all {
			got[input] = o.Status
		}
		want := map[string]batch.Status{"in/a.h5": good, "in/sub/b.mrd": good, "in/sub/plain": good,
			"in/earlier/a.h5": batch.Ignored, "in/cut.h5": batch.Failed, "in/text.h5": batch.Failed, "missing.h5": batch.Failed}
		if !maps.Equal(got, want) {
			t.Errorf("outcomes %v\nwant %v", got, want)
		}
		wantText(t, messages, "device: CPU", "failed in/cut.h5: the file is truncated", "failed in/text.h5: not an HDF5 file", "/7", "7 files: ", "1 ignored, 3 failed")
		wantFiles(t, "in/out", "a.h5 a.png sub/b.mrd.h5 sub/b.mrd.png sub/plain.h5 sub/plain.png")
	}
}

func TestResultHoldsItsSettings(t *testing.T) {
	withScans(t, "a.h5")
	reconstruct(t, exitDone, "a.h5 --out out --seed 7 --save-draws --mask equispaced --center-lines 8 --sigma 0.5")
	info := openResult(t, "out/a.h5").Info()
	want := "map[accel:2 anonymize:false center-lines:8 cg-steps:4 draws:2 export_flags: mask:equispaced " +
		"no-noise-floor:false noise: save-draws:true seed:7 sigma:0.5 steps:1]"
	if got := fmt.Sprint(info.Settings); got != want {
		t.Errorf("settings %s\nwant     %s", got, want)
	}
	// Every second line, and the other half of the centre, are 20 of 32.
	if got := fmt.Sprint(info.Height, info.Width, info.Draws, len(info.Images), info.Images[2].Slice, info.Images[2].Accel); got != "32 32 2 3 2 1.6" {
		t.Errorf("sizes, slice and acceleration are %s", got)
	}
	printed, _ := snapmri(t, exitDone, "--version")
	wantText(t, printed, info.Version, "model "+info.Model)
}

func TestResultsAreIdenticalWhateverTheThreadsBatchOrShard(t *testing.T) {
	withScans(t, "in/a.h5", "in/b.h5", "in/c.h5")
	reconstruct(t, exitDone, "in --out whole --save-draws --threads 1")
	for out, lines := range map[string][]string{
		"threads": {"in --threads 3"},
		"shards":  {"in --shard 1/2", "in --shard 0/2", "in --shard 4/5"},
		"alone":   {"in/a.h5 --threads 7", "in/c.h5 in/b.h5 --threads 2"},
	} {
		for _, line := range lines {
			reconstruct(t, exitDone, line+" --save-draws --out "+out)
		}
		wantContents(t, out, contents(t, "whole"))
	}
	reconstruct(t, exitDone, "in --out share --shard 1/2 --format h5")
	wantFiles(t, "share", "b.h5")
}

func TestBadUsageIsRefusedBeforeAnyWork(t *testing.T) {
	withScans(t, "one/a.h5", "two/a.h5")
	for line, want := range map[string]string{
		"one two --out out":                     "both be written",
		"one/a.h5 --out one --overwrite":        "replace the input",
		"one --out one --overwrite":             "never searched",
		"one":                                   "--out",
		"--out out":                             "at least one",
		"one --out out --draws 4097":            "4096",
		"one --out out --draws 0":               "--draws",
		"one --out out --accel NaN":             "--accel",
		"one --out out --mask random":           "need --accel",
		"one --out out --accel 4 --mask spiral": "--mask",
		"one --out out --sigma -1":              "--sigma",
		"one --out out --sigma 1 --noise n.h5":  "one of them",
		"one --out out --format h5,gif":         "gif",
		"one --out out --device tpu":            "--device",
		"one --out out --shard 2/2":             "--shard",
		"one --out out --threads 0":             "--threads",
	} {
		before := contents(t, ".")
		_, message := snapmri(t, exitUsage, strings.Fields("recon "+line)...)
		wantText(t, message, want)
		wantContents(t, ".", before)
	}
}

func TestAMissingGPUIsAnError(t *testing.T) {
	withScans(t, "a.h5")
	_, message := reconstruct(t, exitFailed, "a.h5 --out out --device cuda:99")
	wantText(t, message, "--device cuda:99")
	wantFiles(t, ".", "a.h5")
}
