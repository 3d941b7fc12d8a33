package export

import (
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"snapmri/internal/result"
)

// tool returns the path of an outside program, or skips the test.
func tool(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	t.Skipf("needs %s", name)
	return ""
}

func runTool(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.Command(tool(t, name), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, out)
	}
	return string(out)
}

// dynamic is a scan of two contrasts, three slices and two repetitions.
func dynamic() *fake {
	var images []result.Image
	for i := range 4 {
		images = append(images, varied(slab(oblique, 3), func(im *result.Image) { im.Contrast, im.Repetition = i/2, i%2 })...)
	}
	images[0].Flagged = true
	r := newFake(images)
	r.info.Header = fullHeader
	return r
}

func TestDciodvfyFindsNoError(t *testing.T) {
	tool(t, "dciodvfy")
	awkward := strings.Repeat(`é\山&#10;^=`, 300)
	anonymous := scanWith("a", fullHeader)
	anonymous.info = *result.Anonymize(&anonymous.info)
	invalid := scanWith("a", strings.NewReplacer(patientName, awkward, "MRN-778899", awkward, "t2_tse", awkward, "STUDY-5566", awkward,
		"Okafor", awkward, "1961-02-03", "1961-13-45", "22:34:35", "late", ">F<", ">female?<", "HFS", "on the side",
		"1107.45387.9", "007.x", scannerFrame, "none", "5500", "NaN").Replace(fullHeader))
	invalid.info.Notes = []string{awkward + "\x00\xff"}
	for name, r := range map[string]*fake{"dynamic": dynamic(), "fastMRI": unplaced(2), "anonymous": anonymous, "invalid": invalid} {
		dir := exported(t, "dicom", r, Options{ParametricMap: true, Flatten: name == "fastMRI"})
		files, _ := filepath.Glob(filepath.Join(dir, "*", "00001.dcm"))
		if len(files) < len(kinds) {
			t.Fatalf("%s: wrote %v", name, files)
		}
		for _, file := range files {
			if out := runTool(t, "dciodvfy", file); strings.Contains(out, "Error") {
				t.Errorf("%s, %s:\n%s", name, file, out)
			}
		}
	}
}

func TestDcm2niixAgreesWithOurNIfTI(t *testing.T) {
	tool(t, "dcm2niix")
	scans := map[string]*fake{"dynamic": dynamic()}
	for name, o := range orientations {
		scans[name] = newFake(slab(o, 5))
	}
	for name, r := range scans {
		series, volumes := exported(t, "dicom", r, Options{}), exported(t, "nifti", r, Options{})
		folders, _ := filepath.Glob(filepath.Join(series, "[iu]*"))
		for _, folder := range folders {
			out := t.TempDir()
			log := runTool(t, "dcm2niix", "-o", out, "-f", "theirs", "-z", "n", folder)
			theirs := voxels(t, filepath.Join(out, "theirs.nii"))
			ours := voxels(t, filepath.Join(volumes, filepath.Base(folder)+".nii.gz"))
			if len(theirs) != len(ours) {
				t.Fatalf("%s: %d voxels against our %d\n%s", name, len(theirs), len(ours), log)
			}
			step := parse(t, folder, "00001.dcm").slope()
			for i, v := range theirs {
				if r3.Norm(r3.Sub(v.at, ours[i].at)) > 1e-3 || math.Abs(v.value*step-ours[i].value) > 0.51*step {
					t.Fatalf("%s: voxel %d is %v with a step of %g, against our %v\n%s", name, i, v, step, ours[i], log)
				}
			}
		}
	}
}
