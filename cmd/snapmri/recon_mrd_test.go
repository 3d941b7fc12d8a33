package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/batch"
	"snapmri/internal/phantom"
	"snapmri/internal/result"
	"snapmri/internal/scantest"
)

// secret stands wherever a scan identifies someone.
const secret = "Zebulon"

// writeExam writes a scan that names a noise scan, and that noise scan, which alone depends on seed.
func writeExam(t *testing.T, scanPath, noisePath string, seed uint64) {
	const sigma = 0.02 * phantom.Brightness
	head := scantest.Head(3, 32, 32)
	header := func(measurement string) scantest.XML {
		return scantest.HeaderOf(head).Add("ismrmrdHeader", "<subjectInformation><patientName>"+secret+"</patientName></subjectInformation>"+
			"<measurementInformation>"+measurement+"<frameOfReferenceUID>1.2."+secret+"</frameOfReferenceUID></measurementInformation>")
	}
	const id = "<measurementID>" + secret + "_7</measurementID>"
	noise := scantest.Noisy(scantest.Scaled(head, 0), sigma, seed)
	for path, made := range map[string]string{
		scanPath: scantest.MRD(t, header("<measurementDependency><dependencyType>Noise</dependencyType>"+id+"</measurementDependency>"),
			scantest.Lines(scantest.Noisy(head, sigma, 0))),
		noisePath: scantest.MRD(t, header(id), scantest.Lines(noise, scantest.Flagged(19))),
	} {
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.Rename(made, path))
	}
}

func TestNoiseScansArePairedAcrossShards(t *testing.T) {
	t.Chdir(t.TempDir())
	// Both noise scans have the same measurement ID.
	writeExam(t, "in/a/scan.mrd", "in/a/noise-a.mrd", 1)
	writeExam(t, "in/b/scan.mrd", "in/b/noise-b.mrd", 2)
	image := func(path, note string) []float32 {
		t.Helper()
		r := openResult(t, path)
		wantText(t, strings.Join(r.Info().Notes, " "), note)
		pixels, _, err := r.Pixels(0)
		must(t, err)
		return pixels
	}
	reconstruct(t, exitDone, "in --out out --format h5 --shard 1/2")
	all, _ := reconstruct(t, exitDone, "in --out out --format h5 --shard 0/2")
	if o := all["in/a/noise-a.mrd"]; o.Status != batch.Ignored {
		t.Errorf("the noise file is %+v", o)
	}
	wantFiles(t, "out", "a/scan.mrd.h5 b/scan.mrd.h5")
	reconstruct(t, exitDone, "in/a/scan.mrd in/b/noise-b.mrd --out far")
	reconstruct(t, exitDone, "in/a --noise in/b/noise-b.mrd --out given")
	withB := image("out/b/scan.mrd.h5", "noise-b.mrd")
	if slices.Equal(image("out/a/scan.mrd.h5", "noise-a.mrd"), withB) ||
		!slices.Equal(image("far/scan.mrd.h5", "noise-b.mrd"), withB) || !slices.Equal(image("given/scan.mrd.h5", "noise-b.mrd"), withB) {
		t.Error("the images do not follow the noise scan")
	}

	_, message := reconstruct(t, exitFailed, "in/a --noise in/a/noise-a.mrd --out given")
	wantText(t, message, "made otherwise (--noise")
	_, message = reconstruct(t, exitFailed, "in/a --noise in/b/scan.mrd --out given")
	wantText(t, message, "in/b/scan.mrd: it holds no noise scan")

	_, message = reconstruct(t, exitDone, "in/a/scan.mrd --out alone")
	wantText(t, message, "not among the inputs")
	reconstruct(t, exitDone, "in/a/scan.mrd --out alone")
	_, message = reconstruct(t, exitFailed, "in/a --out alone")
	wantText(t, message, "made otherwise (its noise scan")
}

func TestPatientDetailsGoOnlyWhereTheyMay(t *testing.T) {
	t.Chdir(t.TempDir())
	writeExam(t, "in/scan.mrd", "in/noise.mrd", 1)
	for out, flags := range map[string]string{
		"named": "h5,png,html,dicom", "pictures": "png,html", "anonymous": "h5,png,html,dicom --anonymize",
	} {
		_, messages := reconstruct(t, exitDone, "in --out "+out+" --format "+flags)
		if out == "anonymous" {
			wantText(t, messages, result.AnonymizeNotice)
		}
		if strings.Contains(messages, secret) {
			t.Errorf("the messages are %s", messages)
		}
		for name := range contents(t, out) {
			data, err := os.ReadFile(filepath.Join(out, name))
			must(t, err)
			want := out == "named" && (filepath.Ext(name) == ".h5" || filepath.Ext(name) == ".dcm")
			if got := bytes.Contains(data, []byte(secret)); got != want {
				t.Errorf("%s/%s names the patient: %v", out, name, got)
			}
		}
	}
}
