package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"snapmri/net"
)

// trainingSet returns a folder of two small scans, and the arguments of a quick run on it.
func trainingSet(t *testing.T) (out string, args []string) {
	dir := t.TempDir()
	for _, seed := range []string{"1", "2"} {
		snapmri(t, exitDone, "phantom", filepath.Join(dir, seed+".h5"), "--size", "64", "--slices", "1", "--coils", "3", "--seed", seed)
	}
	out = filepath.Join(dir, "model.safetensors")
	return out, []string{"train", dir, "--out", out, "--model", "../../testdata/model-v1.safetensors",
		"--device", "cpu", "--batch", "1", "--rows", "64", "--validation", "1"}
}

func TestKilledTrainingResumes(t *testing.T) {
	out, args := trainingSet(t)
	args = append(args, "--train-steps", "100000", "--every", "1ms")
	child := exec.Command(os.Args[0], args...)
	child.Env = append(os.Environ(), asProgram+"=1")
	must(t, child.Start())
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if m, err := net.Load(out + ".checkpoint"); err == nil && m.Run.Steps >= 2 {
			break
		}
	}
	must(t, child.Process.Kill())
	_ = child.Wait()
	before, err := net.Load(out + ".checkpoint")
	must(t, err)

	_, message := snapmri(t, exitFailed, append(args, "--rate", "1e-4")...)
	wantText(t, message, "other data or settings")
	_, message = snapmri(t, exitDone, append(args, "--pause", "1ns")...)
	wantText(t, message, "PSNR", "calibration ratio", "loss", "left", "paused")
	after, err := net.Load(out + ".checkpoint")
	must(t, err)
	if after.Run.Steps != before.Run.Steps+1 {
		t.Errorf("the run was killed at step %d and went on to step %d", before.Run.Steps, after.Run.Steps)
	}
}

func TestTrainingNeverCostsAGoodModel(t *testing.T) {
	out, args := trainingSet(t)
	snapmri(t, exitDone, append(args, "--train-steps", "2")...)
	good, err := os.ReadFile(out)
	must(t, err)
	model, err := net.Parse(good)
	must(t, err)
	if model.Steps != 14 || len(model.Seen) != 3 || model.Calibration != nil || model.Run != nil {
		t.Errorf("the model says %+v", model.Description)
	}
	scan := filepath.Join(filepath.Dir(out), "1.h5")
	snapmri(t, exitDone, "recon", scan, "--accel", "2", "--model", out, "--out", t.TempDir())

	_, message := snapmri(t, exitFailed, append(args, "--train-steps", "2")...)
	wantText(t, message, "--overwrite")
	_, message = snapmri(t, exitFailed, append(args, "--train-steps", "8", "--rate", "1000", "--overwrite")...)
	wantText(t, message, "diverged")
	snapmri(t, exitUsage, append(args, "--out", scan, "--overwrite")...)
	other := filepath.Join(t.TempDir(), "other.h5")
	snapmri(t, exitDone, "phantom", other, "--size", "16")
	_, message = snapmri(t, exitFailed, append(args, "--out", other, "--overwrite", "--train-steps", "2")...)
	wantText(t, message, "not a model")
	_, message = snapmri(t, exitFailed, append(args, "../../testdata/scan.h5", "--overwrite")...)
	wantText(t, message, "scan.h5", "undersampled")
	if now, err := os.ReadFile(out); err != nil || !bytes.Equal(now, good) {
		t.Errorf("the good model changed: %v", err)
	}
}
