package main

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"snapmri/internal/atomicfile"
	st "snapmri/internal/scantest"
	"snapmri/net"
)

func TestInfoTellsFilesApartByContent(t *testing.T) {
	withScans(t, "scan")
	reconstruct(t, exitDone, "scan --out out")
	model, err := net.Builtin()
	must(t, err)
	must(t, atomicfile.Write("model.h5", model.Write))
	head := st.Head(2, 16, 32)
	header := st.HeaderOf(head).Add("ismrmrdHeader", "<subjectInformation><patientName>Doe</patientName></subjectInformation>")
	noise := st.Lines(st.Noisy(head, 1, 1), st.Flagged(19))
	for path, want := range map[string][]string{
		"scan":                   {"fastMRI", "3 slices", "32 x 32 pixels", "64 x 32", "coils        3", "fully sampled", "estimated from the data"},
		"out/scan.h5":            {"result", "draws=2", model.Hash()},
		"model.h5":               {"model", model.Hash()},
		st.MRD(t, header, noise): {"adjustment", "--noise"},
		st.MRD(t, header, noise, st.Lines(st.Every(head, 4, 8))): {"ISMRMRD", "x2.29", "center lines 9", "the noise scan in the file"},
	} {
		text, _ := snapmri(t, exitDone, "info", path)
		wantText(t, text, want...)
		line, _ := snapmri(t, exitDone, "info", path, "--json")
		var object map[string]any
		must(t, json.Unmarshal([]byte(line), &object))
		if object["file"] != path || object["kind"] == nil || strings.Contains(text+line, "Doe") {
			t.Errorf("%s: %s", path, line)
		}
	}
	text, _ := snapmri(t, exitDone, "info")
	wantText(t, text, "cpu", "cuda", model.Hash())
}

func TestInfoSaysWhyAFileIsRefused(t *testing.T) {
	head := st.Head(2, 16, 32)
	header := st.HeaderOf(head)
	for path, want := range map[string]string{
		st.MRD(t, header.Replace("cartesian", "spiral"), st.Lines(head)):                   "spiral",
		st.FastMRI(t, header, nil, st.Every(head, 2, 0)):                                   "no usable centre",
		st.FastMRI(t, header, nil, st.Scaled(head, complex(float32(math.NaN()), 0)), head): "image 0: the k-space holds NaN",
		"info.go":    "not an HDF5",
		"missing.h5": "no such file",
	} {
		stdout, message := snapmri(t, exitFailed, "info", path)
		if wantText(t, message, path, want); stdout != "" || strings.Count(message, "\n") != 1 {
			t.Errorf("%s: printed %q and %q", path, stdout, message)
		}
	}
}

func TestPhantomNeverReplacesUnasked(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("a.h5", []byte("mine"), 0o666))
	before := contents(t, ".")
	_, message := snapmri(t, exitFailed, "phantom", "a.h5", "--size", "16")
	wantText(t, message, "a.h5 exists", "--overwrite")
	wantContents(t, ".", before)
	snapmri(t, exitDone, strings.Fields("phantom a.h5 --overwrite --size 17 --width 19 --coils 1 --oversampling 1")...)
	text, _ := snapmri(t, exitDone, "info", "a.h5")
	wantText(t, text, "17 x 19 pixels", "17 x 19 (readout")
	snapmri(t, exitUsage, "phantom")
	snapmri(t, exitUsage, "phantom", "b.h5", "--noise-level", "NaN")
}
