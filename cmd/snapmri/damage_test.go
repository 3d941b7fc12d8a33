package main

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snapmri/internal/batch"
	st "snapmri/internal/scantest"
)

var damagedCopies = flag.Int("damaged", 40, "how many damaged copies TestDamagedFilesCostOnlyThemselves makes")

// damage returns a copy of a file that is cut short, has a run overwritten, or has a few bytes changed.
func damage(file []byte, random *rand.Rand) []byte {
	file = slices.Clone(file)
	switch at := random.IntN(len(file)); random.IntN(10) {
	case 0:
		return file[:at]
	case 1:
		clear(file[at:min(len(file), at+512)])
	default:
		for range 1 + random.IntN(24) {
			// Half go to the first 4 kB, where HDF5 keeps most of its structure.
			file[random.IntN([]int{len(file), 4096}[random.IntN(2)])] = byte(random.Uint32())
		}
	}
	return file
}

func TestDamagedFilesCostOnlyThemselves(t *testing.T) {
	head := st.Every(st.Noisy(st.Head(2, 16, 16), 1e-6, 1), 2, 8)
	sources := []string{
		st.FastMRI(t, st.HeaderOf(head), head.Measured, head),
		st.MRD(t, st.HeaderOf(head), st.Lines(st.Noisy(st.Scaled(head, 0), 1e-6, 2), st.Flagged(19))[:2], st.Lines(head)),
		filepath.Join(t.TempDir(), "phantom.h5"),
	}
	snapmri(t, exitDone, "phantom", sources[2], "--size", "16", "--coils", "2", "--slices", "2")
	if *damagedCopies > 40 { // The generator's files are chunked, like a scanner's.
		sources = append(sources, st.Generate(t, "-m", "16", "-c", "2", "-a", "2", "-w", "8", "-C"))
	}
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("in", 0o777))
	for i := range *damagedCopies + len(sources) {
		file, err := os.ReadFile(sources[i%len(sources)])
		must(t, err)
		name := fmt.Sprintf("in/sound%d.h5", i)
		if i < *damagedCopies {
			name, file = fmt.Sprintf("in/%d.h5", i), damage(file, rand.New(rand.NewPCG(1, uint64(i))))
		}
		must(t, os.WriteFile(name, file, 0o666))
	}

	stdout, _ := snapmri(t, exitFailed, strings.Fields("recon in --out out --json --device cpu --draws 2")...)
	all, tally := outcomes(t, stdout), map[string]int{}
	for input, o := range all {
		path := "out/" + filepath.Base(input)
		_, missing := os.Stat(path)
		if (o.Status == batch.Done) != (missing == nil) || strings.Contains(o.Error, "internal error") ||
			strings.Contains(input, "sound") && o.Status != batch.Done {
			t.Errorf("%s: %s, %s; its result: %v", input, o.Status, o.Error, missing)
		}
		for i := 0; o.Status == batch.Done && i < o.Images; i++ {
			image, uncertainty, err := openResult(t, path).Pixels(i)
			must(t, err)
			if peak := float64(slices.Max(append(image, uncertainty...))); math.IsNaN(peak) || math.IsInf(peak, 0) {
				t.Errorf("%s: image %d is not finite", input, i)
			}
		}
		tally[string(o.Status)]++
		for _, cause := range []string{"crashed", "hung"} {
			if strings.Contains(o.Error, cause) {
				tally[cause]++
			}
		}
	}
	if len(all) != *damagedCopies+len(sources) {
		t.Errorf("only %d files were reported", len(all))
	}
	t.Logf("%d damaged and %d sound files: %v", *damagedCopies, len(sources), tally)
}
