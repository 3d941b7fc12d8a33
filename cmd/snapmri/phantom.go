package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"snapmri/internal/atomicfile"
	"snapmri/internal/phantom"
	"snapmri/ismrmrd"
)

func phantomCommand() *cli.Command {
	usual := phantom.Default()
	width := rangeFlag("width", 0, 16, ismrmrd.MaxCols, "take `N` phase-encoding lines")
	width.DefaultText = "the size"
	return &cli.Command{
		Name:      "phantom",
		Usage:     "write a synthetic multi-coil scan of a head",
		ArgsUsage: "FILE",
		Description: "The scan is fully sampled, in the fastMRI layout, and has fine detail, phase and noise.\n\n" +
			"Example:\n" +
			"   snapmri phantom scan.h5 --slices 5 --coils 16",
		Flags: []cli.Flag{
			rangeFlag("size", usual.Height, 16, ismrmrd.MaxCols, "make the image `N` pixels high"),
			width,
			rangeFlag("slices", usual.Slices, 1, ismrmrd.MaxImages, "write `N` slices"),
			rangeFlag("coils", usual.Coils, 1, ismrmrd.MaxCoils, "receive with `N` coils"),
			rangeFlag("oversampling", usual.Oversampling, 1, 2, "take `N` readout samples per pixel"),
			&cli.Float64Flag{Name: "noise-level", Value: usual.Noise, Usage: "add noise of `S` times the brightest tissue, per real component"},
			seedFlag(),
			switchFlag("overwrite", "replace FILE if it exists"),
			quietFlag(),
		},
		Action: writePhantom,
	}
}

func writePhantom(c *cli.Context) error {
	if c.NArg() != 1 {
		return usagef("phantom needs the name of one file to write")
	}
	path := c.Args().First()
	o := phantom.Options{Height: c.Int("size"), Width: c.Int("size"), Slices: c.Int("slices"), Coils: c.Int("coils"),
		Oversampling: c.Int("oversampling"), Noise: c.Float64("noise-level"), Seed: c.Uint64("seed")}
	if c.IsSet("width") {
		o.Width = c.Int("width")
	}
	if !(o.Noise >= 0 && o.Noise <= 100) {
		return usagef("--noise-level must be from 0 to 100, not %g", o.Noise)
	}
	pending, err := atomicfile.Begin(path)
	if err != nil {
		return err
	}
	defer pending.Close()
	if _, err := os.Lstat(path); err == nil && !c.Bool("overwrite") {
		return fmt.Errorf("%s exists; choose another name, or replace it with --overwrite", path)
	}
	if err := o.Write(c.Context, pending.Path); err != nil {
		return atomicfile.Describe(path, err)
	}
	if err := pending.Commit(); err != nil {
		return err
	}
	inform(c, "Wrote %s: %d x %d pixels, slices: %d, coils: %d", path, o.Height, o.Width, o.Slices, o.Coils)
	return nil
}
