package main

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"math/cmplx"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"snapmri/internal/batch"
	"snapmri/internal/metrics"
	"snapmri/internal/phantom"
	"snapmri/internal/reader"
	st "snapmri/internal/scantest"
	"snapmri/ismrmrd"
)

// smallSweep is a sweep that suits withScans.
const smallSweep = "sweep --device cpu --accel 2 --draws 1,4 --cg-steps 4 "

func sweepWith(t *testing.T, status int, line string) (stdout, stderr string) {
	t.Helper()
	return snapmri(t, status, strings.Fields(smallSweep+line)...)
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// sweepRow is a row of sweep.csv, by column.
type sweepRow map[string]string

func (r sweepRow) number(column string) float64 {
	if v, err := strconv.ParseFloat(r[column], 64); err == nil {
		return v
	}
	return math.NaN()
}

// sweepRows reads sweep.csv, but for the times.
func sweepRows(t *testing.T, dir string) (rows []sweepRow) {
	t.Helper()
	lines, err := csv.NewReader(strings.NewReader(readText(t, dir+"/sweep.csv"))).ReadAll()
	must(t, err)
	for _, line := range lines[1:] {
		row := sweepRow{}
		for i, column := range lines[0] {
			row[column] = line[i]
		}
		delete(row, "seconds")
		rows = append(rows, row)
	}
	return rows
}

func wantClose(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

func targets(t *testing.T, path string) (images [][]float32) {
	f, err := reader.Open(t.Context(), path)
	must(t, err)
	for i := range f.Images {
		target, err := f.Target(t.Context(), i)
		must(t, err)
		images = append(images, target)
	}
	must(t, f.Close())
	return images
}

// The figures are float64 sums over every pixel, so they are equal only if image and map are, bit for bit.
func TestSweepScoresExactlyWhatReconWrites(t *testing.T) {
	withScans(t, "a.h5")
	truth := targets(t, "a.h5")
	peak := float64(slices.Max(slices.Concat(truth...)))
	for _, draws := range []int{1, 3, 4} {
		flags := fmt.Sprintf("a.h5 --overwrite --seed 7 --steps 2 --mask equispaced --draws %d ", draws)
		reconstruct(t, exitDone, flags+"--threads 1 --save-draws --out recon")
		sweepWith(t, exitDone, flags+"--out sweep")
		stored := openResult(t, "recon/a.h5")
		product, plain := metrics.Scores{}, metrics.Scores{}
		for i := range truth {
			image, uncertainty, err := stored.Pixels(i)
			must(t, err)
			reference := metrics.NewReference(truth[i], 32, peak)
			product.Add(reference.Quality(image))
			// The pixel ratio of a given map does not depend on the draws.
			product.Add(metrics.Scores{metrics.PixelRatio: reference.NewDraws().Trust(image, uncertainty, metrics.Exact)[metrics.PixelRatio]})
			average := make([]float32, len(image))
			for k := range draws {
				draw, err := stored.Draw(i, k)
				must(t, err)
				for p, v := range draw {
					average[p] += float32(cmplx.Abs(complex128(v)) / float64(draws))
				}
			}
			plain.Add(reference.Quality(average))
		}
		var record struct{ Figures []map[string]float64 }
		must(t, json.Unmarshal([]byte(readText(t, "sweep/files/a.h5.json")), &record))
		for name, want := range product.Values() {
			wantClose(t, name, record.Figures[0][name], want, 0)
		}
		if draws%2 == 0 { // recon leaves the thermal noise out of an unpaired draw.
			wantClose(t, "the plain average's PSNR", record.Figures[4][metrics.PSNR], plain[metrics.PSNR].Value(), 1e-4)
		}
	}
}

func TestSweepSettingsDoNotAffectEachOther(t *testing.T) {
	withScans(t, "a.h5")
	sweepWith(t, exitDone, "a.h5 --out both --mask equispaced,random")
	sweepWith(t, exitDone, "a.h5 --out one --mask random")
	both, one := sweepRows(t, "both"), sweepRows(t, "one")
	if last := both[len(one):]; !slices.EqualFunc(last, one, maps.Equal) {
		t.Errorf("after another mask the first row is %v, and alone %v", last[0], one[0])
	}
}

func TestSweepByDefault(t *testing.T) {
	t.Chdir(t.TempDir())
	snapmri(t, exitDone, "phantom", "a.h5", "--size", "48", "--width", "160", "--slices", "1")
	table, _ := snapmri(t, exitDone, "sweep", "a.h5", "--out", "out")
	wantText(t, table, "x4: mean of 1 file", "x8: mean of 1 file", "zero-filled", "snap 16")
	wantText(t, readText(t, "out/sweep.csv"), "file,acquisition,method,accel,true_accel,mask,draws,psnr,ssim,nmse,")

	var objects []map[string]any
	must(t, json.Unmarshal([]byte(readText(t, "out/sweep.json")), &objects))
	var cells []string
	rows := sweepRows(t, "out")
	for i, row := range rows {
		cells = append(cells, row["accel"]+" "+row["method"]+" "+row["draws"])
		for column, text := range row {
			if value := objects[i][column]; value != row.number(column) && fmt.Sprint(value) != text && (value != nil || text != "") {
				t.Errorf("%s is %q in the CSV and %v in the JSON", column, text, value)
			}
		}
		for _, column := range []string{"ratio_pixel", "ratio_region", "coverage_90", "misfit", "gain", "gain_theory", "rank"} {
			if sampler := row["draws"] != "0"; sampler != (row[column] != "") {
				t.Errorf("%s has the %s %q", cells[i], column, row[column])
			}
		}
	}
	const methods = "R snapmri 16,R zero-filled 0,R sense 0,R regressor 0,R snap 1,R snap 4,R snap 16"
	if got := strings.Join(cells, ","); got != strings.ReplaceAll(methods, "R", "4")+","+strings.ReplaceAll(methods, "R", "8") {
		t.Fatalf("the rows are %s", got)
	}
	psnr := func(i int) float64 { return rows[i].number("psnr") }
	if !(psnr(0) > psnr(1) && psnr(0) > psnr(7) && psnr(6) > psnr(4)) {
		t.Errorf("snapmri must beat zero-filling, x4 beat x8, and 16 draws one:\n%s", table)
	}
	wantClose(t, "the gain", rows[6].number("gain"), rows[6].number("psnr_anatomy")-rows[4].number("psnr_anatomy"), 1e-4)
	wantClose(t, "the textbook's gain", rows[6].number("gain_theory_independent"), 2.747, 1e-3)

	page := readText(t, "out/report.html")
	if outside := regexp.MustCompile(`(src|href)="[^#d]`).FindString(page); outside != "" || strings.Contains(page, "ZgotmplZ") {
		t.Errorf("the page is not self-contained: %s", outside)
	}
	plots, _ := filepath.Glob("out/plots/*.svg")
	for _, path := range plots {
		must(t, xml.Unmarshal([]byte(readText(t, path)), new(struct{})))
	}
	if len(plots) != 6 || strings.Count(page, "data:image/svg+xml") != 6 || strings.Count(page, "data:image/png") != 1 {
		t.Errorf("the page lacks a picture or one of the plots %v", plots)
	}
}

func TestSweepShardsMergeAndRerunsResume(t *testing.T) {
	withScans(t, "in/a.h5", "in/b/c.h5", "in/d.h5")
	must(t, os.WriteFile("in/bad.h5", []byte("no scan"), 0o666))
	sweepWith(t, exitFailed, "in --out whole --threads 1")

	_, message := sweepWith(t, exitFailed, "in --out parts --shard 0/2")
	wantText(t, message, "bad.h5", "Partial report: 2 of 4")
	wantText(t, readText(t, "parts/report.html"), "Partial report: 2 of 4", "b/c.h5")
	sweepWith(t, exitDone, "in --out parts --shard 1/2")
	page := readText(t, "parts/report.html")
	wantText(t, page, "3 fully sampled files", "1 file could not be scored", "<code>bad.h5</code>")
	if strings.Contains(page, "Partial") || !slices.EqualFunc(sweepRows(t, "parts"), sweepRows(t, "whole"), maps.Equal) {
		t.Errorf("the shards do not add up to the whole:\n%s", readText(t, "parts/sweep.csv"))
	}

	must(t, os.Remove("in/bad.h5"))
	must(t, os.Remove("parts/files/d.h5.json"))
	lines, _ := sweepWith(t, exitDone, "in --out parts --json")
	if o := outcomes(t, lines); o["in/a.h5"].Status != batch.Skipped || o["in/d.h5"].Status != batch.Done {
		t.Errorf("the rerun did this:\n%s", lines)
	}

	before := contents(t, "parts")
	for line, want := range map[string]string{"in --seed 1": "another --seed", "in --draws 2": "another --draws", "in/a.h5": "b/c.h5 was among"} {
		_, message = sweepWith(t, exitFailed, line+" --out parts")
		wantText(t, message, want, "--overwrite")
	}
	wantContents(t, "parts", before)
	must(t, os.Rename("in/a.h5", "a.h5"))
	snapmri(t, exitDone, "phantom", "in/a.h5", "--size", "32")
	_, message = sweepWith(t, exitFailed, "in --out parts")
	wantText(t, message, "in/a.h5", "the input was another")
	sweepWith(t, exitDone, "in --out parts --seed 1 --overwrite")
}

func TestSweepRefusals(t *testing.T) {
	withScans(t, "a.h5")
	sparse := st.Every(st.Head(3, 32, 32), 2, 8)
	must(t, os.Rename(asFastMRI(t, sparse), "sparse.h5"))
	_, message := sweepWith(t, exitFailed, "sparse.h5 --out out")
	wantText(t, message, "sparse.h5: it is already undersampled")
	_, message = sweepWith(t, exitFailed, "a.h5 --out out --accel 30")
	wantText(t, message, "a.h5", "x30")
	for _, flags := range []string{"--accel 4,", "--accel 0.5", "--accel nan", "--draws 0", "--draws 5000", "--mask random,x", "--snr inf", "--snr 20 --sigma 1"} {
		sweepWith(t, exitUsage, "a.h5 --out out "+flags)
	}

	must(t, os.WriteFile("out/report.html", []byte("mine"), 0o666))
	_, message = sweepWith(t, exitFailed, "a.h5 --out out")
	wantText(t, message+readText(t, "out/report.html"), "report.html is in the way", "mine")
	must(t, os.Rename("a.h5", "out/sweep.json"))
	sweepWith(t, exitUsage, "out/sweep.json --out out --overwrite")
}

func TestSweepScoresTheSettingsThatSuitAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	snapmri(t, exitDone, "phantom", "in/small.h5", "--size", "32", "--width", "64", "--slices", "2")
	snapmri(t, exitDone, "phantom", "in/wide.h5", "--size", "32", "--width", "160", "--slices", "1")
	for range 2 { // A rerun says the same.
		table, message := sweepWith(t, exitFailed, "in --out out --accel 4,8,200")
		wantText(t, message, "small.h5: scored in some settings, but not at x8: the mask keeps 3", "but not at x200", "--center-lines")
		wantText(t, table, "x4: mean of 2 files", "x8: mean of 1 file")
		wantText(t, readText(t, "out/report.html"), "<code>small.h5</code>: at x8", "(1 of 2 files)", "(0 of 2 files)")
		var scored []string
		for _, row := range sweepRows(t, "out") {
			scored = append(scored, row["file"]+" x"+row["accel"])
		}
		if got := strings.Join(slices.Compact(scored), ", "); got != "small.h5 x4, wide.h5 x4, wide.h5 x8" {
			t.Errorf("the rows are of %s", got)
		}
	}
}

func TestSweepKeepsTextAsText(t *testing.T) {
	const name, acquisition = "=1+1;@x<b>.h5", "-2<script>\x1b[31m"
	withScans(t, "in/plain.h5")
	must(t, ismrmrd.WriteFastMRI("in/"+name, acquisition, make([]ismrmrd.Image, 1), func(int) (*ismrmrd.Slice, error) { return st.Head(3, 32, 32), nil }))
	table, _ := sweepWith(t, exitDone, "in --out out")
	if row := sweepRows(t, "out")[0]; row["file"] != "'=1+1;'@x<b>.h5" || row["acquisition"] != "'"+acquisition || row["mask"] != "random" {
		t.Errorf("the first row is %v", row)
	}
	page := readText(t, "out/report.html")
	wantText(t, page, "<summary>All files", "<summary>-2&lt;script&gt;", "<summary>AX", "@x&lt;b&gt;.h5")
	if strings.Contains(page, "<script") || strings.Contains(table, "\x1b") {
		t.Error("a file's text became code")
	}
}

func TestSweepTakesTheReferenceFromTheKSpaceWithoutATarget(t *testing.T) {
	t.Chdir(t.TempDir())
	o := phantom.Options{Height: 40, Width: 32, Slices: 1, Coils: 3, Oversampling: 2, Noise: 0.01}
	must(t, os.Rename(asMRD(t, st.Head(3, 32, 32)), "m.h5"))
	must(t, os.Mkdir("with", 0o777))
	must(t, o.Write(t.Context(), "with/a.h5"))
	full := o.Slice(0)
	must(t, os.Rename(st.FastMRI(t, st.HeaderOf(full), nil, full), "a.h5"))
	sweepWith(t, exitDone, "with/a.h5 --out stored --mask random")
	sweepWith(t, exitDone, "a.h5 m.h5 --out own --mask random")
	own := sweepRows(t, "own")
	for i, row := range sweepRows(t, "stored") {
		wantClose(t, row["method"], own[i].number("psnr"), row.number("psnr"), 1e-3)
	}
	// At x1 every method but SENSE is the reference, and a perfect score must not break the report.
	sweepWith(t, exitDone, "m.h5 --out full --accel 1")
	wantClose(t, "the NMSE at x1", sweepRows(t, "full")[0].number("nmse"), 0, 1e-6)
}

func TestSweepAddsNoiseAtTheInputSNR(t *testing.T) {
	t.Chdir(t.TempDir())
	snapmri(t, exitDone, "phantom", "a.h5", "--size", "48", "--coils", "1", "--slices", "2")
	sweepWith(t, exitDone, "a.h5 --out out --accel 1 --snr 20,30 --mask random,equispaced")
	rows := slices.DeleteFunc(sweepRows(t, "out"), func(r sweepRow) bool { return r["method"] != "zero-filled" })
	if len(rows) != 4 {
		t.Fatalf("%d settings, want 4", len(rows))
	}
	for _, row := range rows {
		// A magnitude shows half the noise's power in tissue, and all of it in empty air. Sampling adds about 0.01.
		wantClose(t, "the error over the noise", row.number("nmse")*math.Pow(10, row.number("snr")/10), 0.75, 0.25+0.03)
	}
	wantText(t, readText(t, "out/report.html"), "random mask, SNR 30 dB", "paper's protocol")
}

func TestSweepScoresAVolumeWithAnEmptySlice(t *testing.T) {
	t.Chdir(t.TempDir())
	head := st.Head(3, 32, 32)
	must(t, os.Mkdir("two", 0o777))
	must(t, os.Rename(st.FastMRI(t, st.HeaderOf(head), nil, head), "a.h5"))
	must(t, os.Rename(st.FastMRI(t, st.HeaderOf(head), nil, head, st.Scaled(head, 0)), "two/a.h5"))
	// Per volume, the empty slice halves the mean squared error. Per slice, it has no PSNR.
	for flags, gain := range map[string]float64{"": 10 * math.Log10(2), "--snr 30": 0} {
		sweepWith(t, exitDone, "a.h5 --out one --overwrite "+flags)
		sweepWith(t, exitDone, "two --out both --overwrite "+flags)
		wantClose(t, "the PSNR", sweepRows(t, "both")[0].number("psnr"), sweepRows(t, "one")[0].number("psnr")+gain, 1e-3)
	}
}
