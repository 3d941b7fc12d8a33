package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"snapmri/internal/batch"
)

// batchFlags are the flags of every command that turns INPUT... into files under --out.
func batchFlags() []cli.Flag {
	return []cli.Flag{
		outFlag("write into the folder `DIR`, mirroring any input folders"),
		overwriteFlag(),
		&cli.StringFlag{Name: "shard", Value: "0/1", Usage: "take share `I/N`, from 0, of the sorted inputs"},
		threadsFlag(),
		jsonFlag(),
		quietFlag(),
	}
}

// findInputs returns all the inputs of a command with batchFlags, and this shard's share of them.
// Outputs lists every path that may be written for an input, and alsoRead the files of other flags.
func findInputs(c *cli.Context, outputs func(batch.Input) []string, alsoRead ...string) (all, share []batch.Input, err error) {
	if !c.Args().Present() {
		return nil, nil, usagef("%s needs at least one file or folder", c.Command.Name)
	}
	out, err := requireFlag(c, "out")
	if err != nil {
		return nil, nil, err
	}
	shard, err := batch.ParseShard(c.String("shard"))
	if err == nil {
		all, err = batch.Find(c.Args().Slice(), out)
	}
	if err == nil {
		err = batch.CheckOutputs(all, outputs, alsoRead...)
	}
	if err != nil {
		return nil, nil, usageError{err}
	}
	if len(all) == 0 {
		return nil, nil, fmt.Errorf("%s: found no HDF5 files; check the path", strings.Join(c.Args().Slice(), ", "))
	}
	return all, shard.Take(all), nil
}

// runBatch runs job over inputs, with reading files being read at once, and reports as batchFlags say.
func runBatch(c *cli.Context, inputs []batch.Input, job batch.Job, reading int) error {
	o := batch.Options{Reading: reading, Open: 2*reading + c.Int("threads"), Messages: c.App.ErrWriter, Quiet: c.Bool("quiet")}
	if c.Bool("json") {
		o.JSON = c.App.Writer
	}
	failed, err := batch.Run(c.Context, inputs, job, o)
	if err == nil && failed > 0 {
		return errReported
	}
	return err
}

// inform prints a line for the user, unless --quiet.
func inform(c *cli.Context, format string, args ...any) {
	if !c.Bool("quiet") {
		warn(c, format, args...)
	}
}

// warn prints a line for the user.
func warn(c *cli.Context, format string, args ...any) {
	_, _ = fmt.Fprintln(c.App.ErrWriter, batch.Printable(fmt.Sprintf(format, args...)))
}

// inFile puts a file's name before its error, if there is one.
func inFile(path string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
