package main

import (
	"math"
	"runtime"

	"github.com/urfave/cli/v2"
)

// This file defines each flag that commands share, so that it means the same in all of them.
// A flag checks its own range. Commands check for missing flags with requireFlag, not with
// cli's Required, which would give the wrong exit status.

// outFlag is --out; usage says what it names, with the placeholder in backquotes.
func outFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "out", Aliases: []string{"o"}, Usage: usage, TakesFile: true}
}

func seedFlag() cli.Flag {
	return &cli.Uint64Flag{Name: "seed", Usage: "start the random numbers from `N`", Base: 10,
		Action: func(_ *cli.Context, n uint64) error {
			if n > math.MaxInt64 {
				return usagef("--seed must be at most %d", math.MaxInt64)
			}
			return nil
		}}
}

func modelFlag() cli.Flag {
	return &cli.StringFlag{Name: "model", DefaultText: "built in", TakesFile: true,
		Usage: "use the weights in `FILE`, from train or calibrate"}
}

func deviceFlag() cli.Flag {
	return &cli.StringFlag{Name: "device", Value: "auto", Usage: "compute on `DEVICE`: auto, cpu, cuda or cuda:N"}
}

// allottedCores respects the affinity and the container's limit. It is read before --threads changes it.
var allottedCores = runtime.GOMAXPROCS(0)

func threadsFlag() cli.Flag {
	f := rangeFlag("threads", allottedCores, 1, 4096, "use `N` processor cores")
	f.DefaultText = "all that are allotted"
	return f
}

func overwriteFlag() cli.Flag { return switchFlag("overwrite", "replace existing results") }

func jsonFlag() cli.Flag { return switchFlag("json", "print one JSON line per file on stdout") }

func quietFlag() cli.Flag { return switchFlag("quiet", "show no progress") }

func anonymizeFlag() cli.Flag {
	return switchFlag("anonymize", "copy only technical header fields, and replace UIDs and measurement IDs")
}

// switchFlag is a flag that is off unless given.
func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// rangeFlag is a whole number from low to high.
func rangeFlag(name string, value, low, high int, usage string) *cli.IntFlag {
	return &cli.IntFlag{Name: name, Value: value, Usage: usage, Base: 10,
		Action: func(_ *cli.Context, n int) error {
			if n < low || n > high {
				return usagef("--%s must be from %d to %d, not %d", name, low, high, n)
			}
			return nil
		}}
}

// requireFlag returns the value of a string flag that the command cannot do without.
func requireFlag(c *cli.Context, name string) (string, error) {
	if c.String(name) == "" {
		return "", usagef("%s needs --%s", c.Command.Name, name)
	}
	return c.String(name), nil
}
