package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/atomicfile"
	"snapmri/internal/calibrate"
	"snapmri/internal/metrics"
	"snapmri/net"
)

const smallCalibration = " --device cpu --accel 3 --draws 4 --cg-steps 4 "

// withSite moves into a new folder with scans of three patients, whose noise differs, in site/.
func withSite(t *testing.T) {
	t.Chdir(t.TempDir())
	for i := range 3 {
		snapmri(t, exitDone, strings.Fields(fmt.Sprintf("phantom site/%d.h5 --size 56 --coils 4 --slices 1 --seed %d --noise-level %g", i, i, 0.004*float64(1+i)))...)
	}
}

func calibrateWith(t *testing.T, status int, line string) (r calibrate.Result, messages string) {
	t.Helper()
	stdout, messages := snapmri(t, status, strings.Fields("calibrate --json"+smallCalibration+line)...)
	if lines := slices.Collect(strings.Lines(stdout)); len(lines) > 0 {
		must(t, json.Unmarshal([]byte(lines[len(lines)-1]), &r))
	}
	return r, messages
}

// siteCoverage runs recon with a model, and returns the mean share of the anatomy within z times the map.
func siteCoverage(t *testing.T, model string, z float64) (mean float64) {
	snapmri(t, exitDone, strings.Fields("recon site --out results --overwrite --format h5 --model "+model+smallCalibration)...)
	for i := range 3 {
		image, uncertainty, err := openResult(t, fmt.Sprintf("results/%d.h5", i)).Pixels(0)
		must(t, err)
		truth := targets(t, fmt.Sprintf("site/%d.h5", i))[0]
		var covered, count float64
		for p, inside := range metrics.Anatomy(truth, 56) {
			if inside {
				if count++; math.Abs(float64(image[p]-truth[p])) <= z*float64(uncertainty[p]) {
					covered++
				}
			}
		}
		mean += covered / count / 3
	}
	return mean
}

func TestCalibrateGivesReconTheChosenCoverageFromAnyStart(t *testing.T) {
	withSite(t)
	plain, message := calibrateWith(t, exitDone, "site --out plain.st")
	wantText(t, message, "too few files for a reliable scale")
	wantClose(t, "recon's coverage", siteCoverage(t, "plain.st", 1.6449), 0.9, 0.003)
	wantClose(t, "the coverage before", plain.Accels[0].Before, siteCoverage(t, "builtin", 1.6449), 0.001)

	// Under so small a scale the map is mostly the thermal noise, and hardly follows a correction.
	model, err := net.Builtin()
	must(t, err)
	model.Calibration = []net.Calibration{{Accel: 3, Scale: 0.05}, {Accel: 10, Scale: 0.1}}
	must(t, atomicfile.Write("narrow.st", model.Write))
	again, _ := calibrateWith(t, exitDone, "site --out again.st --model narrow.st")
	wantClose(t, "the scale from a calibrated start", again.Accels[0].Scale/plain.Accels[0].Scale, 1, 0.05)
	fitted, err := net.Load("again.st")
	must(t, err)
	wantClose(t, "the curve's shape", fitted.Scale(10)/fitted.Scale(3), 2, 1e-9)
	if !slices.Equal(fitted.Values, model.Values) {
		t.Error("the weights changed")
	}

	_, message = calibrateWith(t, exitDone, "site --out wide.st --model plain.st --coverage 0.98")
	wantText(t, message, "calibrated on 3 of these files")
	wantClose(t, "recon's coverage", siteCoverage(t, "wide.st", 2.3263), 0.98, 0.001)

	snapmri(t, exitDone, "phantom", "site/new.h5", "--size", "32", "--slices", "1")
	table, _ := sweepWith(t, exitDone, "site --out report --model plain.st")
	wantText(t, table, "trained or calibrated on 0.h5, 1.h5, 2.h5.")
	wantText(t, readText(t, "report/report.html"), "trained or calibrated on 3 of")
	for _, row := range sweepRows(t, "report") {
		if row["seen"] != fmt.Sprint(row["file"] != "new.h5") {
			t.Errorf("%s has seen = %s", row["file"], row["seen"])
		}
	}
}

func TestCalibrateNeedsEnoughPatientsAndCostsNoFile(t *testing.T) {
	withSite(t)
	model, err := net.Builtin()
	must(t, err)
	must(t, atomicfile.Write("good.st", model.Write))
	must(t, os.Link("site/0.h5", "copy.h5"))
	must(t, os.WriteFile("bad.h5", []byte("no scan"), 0o666))
	before := contents(t, ".")
	for _, inputs := range []string{"site/0.h5 site/1.h5", "site/0.h5 site/1.h5 copy.h5", "site/0.h5 site/1.h5 bad.h5"} {
		_, message := calibrateWith(t, exitFailed, inputs+" --out good.st --overwrite")
		wantText(t, message, "too few files")
	}
	_, message := calibrateWith(t, exitFailed, "site --out good.st")
	wantText(t, message, "--overwrite")
	_, message = calibrateWith(t, exitFailed, "site --out good.st --overwrite --model bad.h5")
	wantText(t, message, "bad.h5")
	for _, flags := range []string{"--out site/1.h5", "--out site", "--model good.st", "--coverage 90", "--coverage nan", "--accel 1,4"} {
		calibrateWith(t, exitUsage, "site --out good.st --overwrite "+flags)
	}
	wantContents(t, ".", before)

	// One bad file costs the exit status, not the model.
	r, _ := calibrateWith(t, exitFailed, "site bad.h5 copy.h5 --out new.st")
	if _, err := net.Load("new.st"); err != nil || r.Files != 3 {
		t.Errorf("%d files gave the model: %v", r.Files, err)
	}
}
