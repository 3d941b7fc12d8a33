package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/atomicfile"
	"snapmri/internal/batch"
	"snapmri/net"
)

// rerun reconstructs a.h5 into out, and checks how that ends. Unless it is done, out must not change.
func rerun(t *testing.T, want batch.Status, flags string, message ...string) {
	t.Helper()
	must(t, os.MkdirAll("out", 0o777))
	before, status := contents(t, "out"), exitDone
	if want == batch.Failed {
		status = exitFailed
	}
	all, messages := reconstruct(t, status, "a.h5 --out out "+flags)
	if got := all["a.h5"].Status; got != want {
		t.Errorf("with %q it is %s, want %s:\n%s", flags, got, want, messages)
	}
	wantText(t, messages, message...)
	if want != batch.Done {
		wantContents(t, "out", before)
	}
}

func TestRerunTellsSameFromOtherwise(t *testing.T) {
	for _, formats := range []string{" --format h5,png", " --format png"} {
		withScans(t, "a.h5", "b.h5")
		rerun(t, batch.Done, formats)
		rerun(t, batch.Skipped, "--threads 3 --device auto --shard 0/2 --mask equispaced_fraction"+formats)
		for _, flag := range []string{"--seed 1", "--draws 3", "--accel 3", "--mask random", "--center-lines 8", "--cg-steps 5",
			"--steps 2", "--sigma 1", "--no-noise-floor", "--save-draws", "--anonymize"} {
			rerun(t, batch.Failed, flag+formats, "made otherwise ("+strings.Fields(flag)[0], "--overwrite")
		}

		data, err := os.ReadFile("a.h5")
		must(t, err)
		must(t, os.Remove("a.h5"))
		must(t, os.WriteFile("a.h5", data, 0o666))
		rerun(t, batch.Skipped, formats) // A copy is the same input.

		// One bit changes, and the size and date do not.
		before, err := os.Stat("a.h5")
		must(t, err)
		data[len(data)/2&^3] ^= 1
		must(t, os.WriteFile("a.h5", data, 0o666))
		must(t, os.Chtimes("a.h5", before.ModTime(), before.ModTime()))
		rerun(t, batch.Failed, formats, "the input was another")
		rerun(t, batch.Done, "--overwrite"+formats)
		rerun(t, batch.Skipped, formats)
	}
}

func TestRerunSeesAnotherModel(t *testing.T) {
	withScans(t, "a.h5")
	model, err := net.Builtin()
	must(t, err)
	must(t, atomicfile.Write("same.safetensors", model.Write))
	model.Values[0]++
	must(t, atomicfile.Write("other.safetensors", model.Write))
	rerun(t, batch.Done, "")
	rerun(t, batch.Skipped, "--model same.safetensors")
	rerun(t, batch.Failed, "--model other.safetensors", "the model was another")
}

func TestRerunAddsMissingFormats(t *testing.T) {
	withScans(t, "a.h5")
	const all = "--format h5,png,html,nifti,dicom"
	reconstruct(t, exitDone, "a.h5 --out whole "+all)

	rerun(t, batch.Done, "--format png")
	wantFiles(t, "out", ".a.snapmri-record a.png")
	rerun(t, batch.Done, "--format html")
	rerun(t, batch.Done, "--format h5")
	wantFiles(t, "out", "a.h5 a.html a.png")
	before, err := os.Stat("out/a.h5")
	must(t, err)
	rerun(t, batch.Done, all)
	if after, err := os.Stat("out/a.h5"); err != nil || !os.SameFile(before, after) {
		t.Errorf("the result was made again (%v)", err)
	}
	wantContents(t, "out", contents(t, "whole"))

	must(t, os.Remove("out/a.h5"))
	rerun(t, batch.Failed, "--seed 1", "a.png exists and differs")
	rerun(t, batch.Done, all)
	wantContents(t, "out", contents(t, "whole"))
	rerun(t, batch.Failed, "--flatten", "a.png exists and differs")
}

func TestOverwriteLeavesNoExportOfTheOldResult(t *testing.T) {
	withScans(t, "a.h5")
	rerun(t, batch.Done, "--format h5,png,dicom,nifti")
	must(t, os.WriteFile("out/a.nifti/segmentation.nii", nil, 0o666))
	rerun(t, batch.Failed, "--seed 1 --overwrite", "segmentation.nii")
	must(t, os.Remove("out/a.nifti/segmentation.nii"))
	rerun(t, batch.Done, "--seed 1 --overwrite --format png")
	reconstruct(t, exitDone, "a.h5 --out fresh --seed 1 --format h5,png,dicom,nifti")
	wantContents(t, "out", contents(t, "fresh"))
}

func TestOtherFilesAreNeverReplacedUnasked(t *testing.T) {
	withScans(t, "a.h5", "out/a.h5")
	rerun(t, batch.Failed, "--overwrite", "out/a.h5 is in the way")

	must(t, os.WriteFile("out/a.h5", []byte("damaged"), 0o666))
	rerun(t, batch.Failed, "", "cannot be read", "--overwrite")
	rerun(t, batch.Done, "--overwrite")

	must(t, os.Remove("out/a.h5"))
	must(t, os.WriteFile("out/a.png", []byte("a photo"), 0o666))
	rerun(t, batch.Failed, "", "a.png exists")
}

func TestOverwriteDoesNotWriteThroughALink(t *testing.T) {
	withScans(t, "a.h5")
	reconstruct(t, exitDone, "a.h5 --out kept")
	kept := contents(t, "kept")
	must(t, os.Mkdir("out", 0o777))
	must(t, os.Symlink("../kept/a.h5", "out/a.h5"))
	must(t, os.Link("kept/a.png", "out/a.png"))
	rerun(t, batch.Done, "--overwrite --seed 1")
	wantContents(t, "kept", kept)
	old, _, err := openResult(t, "kept/a.h5").Pixels(0)
	must(t, err)
	if fresh, _, err := openResult(t, "out/a.h5").Pixels(0); err != nil || slices.Equal(old, fresh) {
		t.Errorf("another seed gave the same image (%v)", err)
	}
}
