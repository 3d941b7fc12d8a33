package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"snapmri/device/cpu"
	"snapmri/device/cuda"
	"snapmri/internal/reader"
	"snapmri/internal/result"
	"snapmri/ismrmrd"
	"snapmri/net"
)

func infoCommand() *cli.Command {
	return &cli.Command{
		Name:      "info",
		Usage:     "describe a scan, result or model; with no file, the devices and the built-in model",
		ArgsUsage: "[FILE...]",
		Description: `For a scan that recon would refuse, it says why and exits with status 1. It shows no patient details.

Examples:
   snapmri info scan.h5
   snapmri info --json --check scans/*.h5`,
		Flags:  []cli.Flag{jsonFlag(), switchFlag("check", "read every image of a large scan too, to find NaN or damage")},
		Action: runInfo,
	}
}

func runInfo(c *cli.Context) error {
	if !c.Args().Present() {
		var f facts
		if err := f.aboutProgram(); err != nil {
			return err
		}
		return f.print(c)
	}
	var status error
	for i, path := range c.Args().Slice() {
		var f facts
		f.add("file", path)
		err := f.aboutFile(c, path)
		if c.Err() != nil {
			return c.Err()
		}
		if err != nil {
			status = errReported
			warn(c, "%v", err)
			f.add("error", err.Error())
		}
		if err == nil || c.Bool("json") {
			if i > 0 && !c.Bool("json") {
				f = append(facts{{lines: []string{""}}}, f...) // a blank line between files
			}
			if err := f.print(c); err != nil {
				return err
			}
		}
	}
	return status
}

func (f *facts) aboutProgram() error {
	processor := cpu.New(runtime.GOMAXPROCS(0))
	defer processor.Close()
	devices := []string{"cpu: " + processor.Name()}
	for index := range max(1, cuda.Count()) { // Opening a GPU that is not there tells why.
		name, err := tryGPU(index, true)
		if err != nil {
			name = fmt.Sprintf("not usable (%v)", err)
		}
		devices = append(devices, fmt.Sprintf("cuda:%d: %s", index, name))
	}
	f.add("version", version())
	f.add("devices", devices)
	f.add("model", "built in")
	model, err := net.Builtin()
	if err == nil {
		f.aboutModel(model)
	}
	return err
}

// aboutFile tells files apart by content. Its errors name the file.
func (f *facts) aboutFile(c *cli.Context, path string) error {
	scan, err := reader.Open(c.Context, path)
	switch {
	case err == nil:
		defer func() { _ = scan.Close() }()
		return inFile(path, f.aboutScan(c, scan))
	case errors.Is(err, ismrmrd.ErrResult):
		stored, err := result.Open(c.Context, path)
		if err == nil {
			f.aboutResult(stored.Info())
		}
		return inFile(path, err)
	case !errors.Is(err, ismrmrd.ErrNotHDF5):
		return inFile(path, err)
	case !isSafetensors(path):
		return fmt.Errorf("%s: not an HDF5 or safetensors file; give a scan, a result or a model", path)
	}
	model, err := net.Load(path)
	if err == nil {
		f.add("kind", "model")
		f.aboutModel(model)
	}
	return err
}

// isSafetensors looks for the JSON that follows the format's eight bytes of length.
func isSafetensors(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var start [9]byte
	_, err = io.ReadFull(file, start[:])
	return err == nil && start[8] == '{'
}

func (f *facts) aboutModel(model *net.Model) {
	f.addData("hash", model.Hash())
	f.addData("description", model.Description)
	for line := range strings.Lines(model.Describe()) {
		label, text, _ := strings.Cut(line, " ")
		*f = append(*f, fact{label: label, lines: []string{strings.TrimSpace(text)}})
	}
}

func (f *facts) aboutScan(c *cli.Context, scan *reader.File) error {
	if scan.Adjustment {
		f.addText("kind", "adjustment", "adjustment scans only, with no image to reconstruct")
		f.add("layout", scan.Layout)
		if scan.Noise != nil {
			f.add("coils", scan.Coils)
			f.addText("noise_scan", scan.Noise.ID, "for scans that name measurement %q, or for --noise", scan.Noise.ID)
		}
		return nil
	}
	// Opening has read only a sample of the data. Small scans are quick to read whole.
	const quickSamples = 1 << 24
	checked := len(scan.Images)
	if !c.Bool("check") && checked*scan.Coils*scan.Rows*scan.Cols > quickSamples {
		checked = 0
	}
	for i := range checked {
		if _, err := scan.Slice(c.Context, i); err != nil {
			return err
		}
	}
	f.add("kind", "scan")
	f.add("layout", scan.Layout)
	if scan.Acquisition != "" {
		f.add("acquisition", scan.Acquisition)
	}
	f.aboutImages(scan.Images, scan.Height, scan.Width)
	f.addText("kspace", []int{scan.Rows, scan.Cols}, "%d x %d (readout x phase)", scan.Rows, scan.Cols)
	f.add("coils", scan.Coils)
	f.addAccel(scan.Accel)
	f.add("center_lines", scan.CentreLines)
	if id := scan.Header.NoiseID(); id != "" && scan.Noise == nil {
		scan.NoiseSource = fmt.Sprintf("the noise scan %q if it is among the inputs, or else %s", id, scan.NoiseSource)
	}
	f.add("noise", scan.NoiseSource)
	f.addText("checked", checked > 0, "%s", map[bool]string{true: "every image", false: "a sample; --check reads every image"}[checked > 0])
	f.add("notes", append([]string{}, scan.Notes...))
	return nil
}

func (f *facts) aboutResult(info *result.Info) {
	images, flagged, settings, accel := []ismrmrd.Image{}, []int{}, []string{}, 0.0
	for i, image := range info.Images {
		if images, accel = append(images, image.Image), max(accel, image.Accel); image.Flagged {
			flagged = append(flagged, i)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(info.Settings)) {
		settings = append(settings, fmt.Sprintf("%s=%v", name, info.Settings[name]))
	}
	f.add("kind", "result")
	f.add("source", info.Source)
	f.aboutImages(images, info.Height, info.Width)
	f.addAccel(accel)
	f.add("saved_draws", info.Draws)
	f.addText("flagged", flagged, "%d of %d images %s", len(flagged), len(images), strings.TrimPrefix(fmt.Sprint(flagged), "[]"))
	f.addText("settings", info.Settings, "%s", strings.Join(settings, " "))
	f.add("version", info.Version)
	f.add("model", info.Model)
	f.add("notes", append([]string{}, info.Notes...))
}

func (f *facts) aboutImages(images []ismrmrd.Image, height, width int) {
	var parts []string
	for i, name := range []string{"slices", "contrasts", "phases", "repetitions", "sets"} {
		values := map[int]bool{}
		for _, m := range images {
			values[[]int{m.Slice, m.Contrast, m.Phase, m.Repetition, m.Set}[i]] = true
		}
		if f.addData(name, len(values)); len(values) > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", len(values), name))
		}
	}
	if len(parts) > 1 {
		f.addText("images", len(images), "%d (%s)", len(images), strings.Join(parts, ", "))
	} else {
		f.addText("images", len(images), "%s", append(parts, "1")[0])
	}
	f.addText("size", []int{height, width}, "%d x %d pixels", height, width)
	if s := images[0].Spacing; s[0] > 0 && s[1] > 0 {
		f.addText("spacing", s, "%.3g x %.3g mm, %.3g mm thick", s[0], s[1], s[2])
	}
}

func (f *facts) addAccel(accel float64) {
	if accel == 1 {
		f.addText("true_accel", accel, "x1, fully sampled")
	} else {
		f.addText("true_accel", accel, "x%.2f", accel)
	}
}
