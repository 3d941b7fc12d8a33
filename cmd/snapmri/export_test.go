package main

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"snapmri/internal/export"
	"snapmri/internal/result"
)

// writeNoiseResult stores square images of noise, for a patient called Lovelace.
func writeNoiseResult(t testing.TB, path string, images, size, draws int) {
	t.Helper()
	info := &result.Info{
		Source: "scan.h5", Fingerprint: "f00d", Version: "1", Height: size, Width: size, Draws: draws, Images: make([]result.Image, images),
		Header: "<ismrmrdHeader><subjectInformation><patientName>Lovelace^Ada</patientName></subjectInformation></ismrmrdHeader>",
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	w, err := result.Create(path, info)
	must(t, err)
	defer w.Close()
	random := rand.New(rand.NewPCG(1, 1))
	image, uncertainty, draw := make([]float32, size*size), make([]float32, size*size), make([]complex64, size*size)
	for i := range images {
		info.Images[i].Slice = i
		for p := range image {
			image[p], uncertainty[p] = 1+random.Float32()/3, 0.05+random.Float32()/20
			draw[p] = complex(image[p], uncertainty[p])
		}
		must(t, w.WriteImage(i, image, uncertainty))
		for d := range draws {
			must(t, w.WriteDraw(i, d, draw))
		}
	}
	must(t, w.Finish())
}

// namesPatient lists the extensions of the files under dir that hold the patient's name.
func namesPatient(t *testing.T, dir string) map[string]bool {
	extensions := map[string]bool{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), "Lovelace") {
			extensions[filepath.Ext(path)] = true
		}
		return err
	}))
	return extensions
}

func TestExportMirrorsAFolderAndNeverReusesOtherExports(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	writeNoiseResult(t, filepath.Join(in, "a", "scan.h5"), 2, 16, 2)
	snapmri(t, exitDone, "export", in, "--out", out)
	for _, name := range []string{"scan.png", "scan.html", "scan.nifti/uncertainty.nii.gz", "scan.dicom/overlay/00002.dcm"} {
		_, err := os.Stat(filepath.Join(out, "a", name))
		must(t, err)
	}
	if named := namesPatient(t, out); len(named) != 1 || !named[".dcm"] {
		t.Errorf("the patient is named in %v", named)
	}
	lines, _ := snapmri(t, exitDone, "export", in, "--out", out, "--json")
	wantText(t, lines, `"status":"skipped"`, `"images":2`)

	_, message := snapmri(t, exitFailed, "export", in, "--out", out, "--anonymize")
	wantText(t, message, "scan.dicom", "--overwrite", "faces")
	snapmri(t, exitDone, "export", in, "--out", out, "--anonymize", "--overwrite")
	if named := namesPatient(t, out); len(named) > 0 {
		t.Errorf("after --anonymize, the patient is named in %v", named)
	}
}

func TestExportGoesOnAfterADamagedResult(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	for _, name := range []string{"cut.h5", "good.h5"} {
		writeNoiseResult(t, filepath.Join(in, name), 2, 16, 0)
	}
	must(t, os.Truncate(filepath.Join(in, "cut.h5"), 3000))
	_, message := snapmri(t, exitFailed, "export", in, "--out", out, "--format", "dicom")
	wantText(t, message, "cut.h5: ", "1 done, 1 failed")
	if entries, _ := os.ReadDir(out); len(entries) != 1 || entries[0].Name() != "good.dicom" {
		t.Errorf("wrote %v", entries)
	}

	good := filepath.Join(in, "good.h5")
	_, message = snapmri(t, exitFailed, "export", good, "--out", t.TempDir(), "--like", good)
	wantText(t, message, "good.h5: cannot read it as DICOM")
	snapmri(t, exitUsage, "export", good, "--out", out, "--format", "jpeg")
	snapmri(t, exitUsage, "export", good, "--out", out, "--anonymize", "--like", filepath.Join(out, "good.dicom/image/00001.dcm"))
}

func TestExportOfAFolderWithoutResultsFails(t *testing.T) {
	withScans(t, "in/a.h5")
	_, message := snapmri(t, exitFailed, "export", "in", "--out", "out")
	wantText(t, message, "none of the inputs is a result", "snapmri recon")
}

// BenchmarkExportFortySlices times the command on 40 slices of 320 x 320, from file to synced files.
func BenchmarkExportFortySlices(b *testing.B) {
	dir := b.TempDir()
	run := func(name, file string, flags ...string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				snapmri(b, exitDone, append([]string{"export", filepath.Join(dir, file), "--out", b.TempDir()}, flags...)...)
			}
		})
	}
	writeNoiseResult(b, filepath.Join(dir, "plain.h5"), 40, 320, 0)
	writeNoiseResult(b, filepath.Join(dir, "draws.h5"), 40, 320, 16)
	for _, format := range export.Formats() {
		run(format, "plain.h5", "--format", format)
	}
	run("dicom-parametric-flattened", "plain.h5", "--format", "dicom", "--parametric-map", "--flatten")
	run("html-16-draws", "draws.h5", "--format", "html")
}
