// Command bench is the Go half of scripts/bench.sh. It times the sampler, a training step and the race
// against BART, and writes the cases that the PyTorch twin in scripts/twin repeats.
//
// Each time is added to times.tsv in the output folder, as a job, a runner and seconds.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/urfave/cli/v2"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/device/cuda"
	"snapmri/internal/reader"
	"snapmri/internal/simd"
	"snapmri/net"
)

func main() {
	reader.Serve()
	log.SetFlags(0)
	app := &cli.App{
		Usage: "time snapmri, and write cases for its PyTorch twin",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Required: true, Usage: "write cases and times to `DIR`"},
			&cli.StringFlag{Name: "device", Value: "cpu", Usage: "cpu or cuda"},
			&cli.StringFlag{Name: "model", Value: "builtin", Usage: "use the weights in `FILE`"},
			&cli.IntFlag{Name: "repeat", Value: 5, Usage: "report the best of `N` runs"},
			&cli.BoolFlag{Name: "float32", Usage: "keep the CPU from rounding to bfloat16"},
			&cli.Float64Flag{Name: "peak", Usage: "the machine's `GFLOPS` in its fastest precision"},
			&cli.Float64Flag{Name: "peak32", Usage: "the machine's `GFLOPS` in float32"},
		},
		Commands: []*cli.Command{
			{Name: "sampler", ArgsUsage: "brain|knee|wrapped...", Usage: "time the sampler", Action: eachScene((*bench).sampler)},
			{Name: "stages", ArgsUsage: "brain|knee|wrapped...", Usage: "time each stage of a slice", Action: eachScene((*bench).stages)},
			{Name: "train", ArgsUsage: "brain|knee|wrapped...", Usage: "time a training step", Action: eachScene((*bench).train),
				Flags: []cli.Flag{&cli.IntFlag{Name: "batch", Value: 4}, &cli.IntFlag{Name: "rows", Value: 32}}},
			{Name: "race", ArgsUsage: "brain|knee...", Usage: "race the whole command against BART", Action: eachScene((*bench).race),
				Flags: []cli.Flag{&cli.StringFlag{Name: "snapmri", Value: "bin/snapmri"}, &cli.IntFlag{Name: "slices", Value: 8}}},
		},
	}
	if err := app.Run(os.Args); err != nil {
		log.Fatal("bench: ", err)
	}
}

// bench is what every measurement needs.
type bench struct {
	flags *cli.Context
	dev   device.Device
	model *net.Model
}

// eachScene returns the action that measures each scene named on the command line.
func eachScene(measure func(*bench, scene) error) cli.ActionFunc {
	return func(c *cli.Context) (err error) {
		b := &bench{flags: c}
		if b.model, err = loadModel(c.String("model")); err != nil {
			return err
		}
		if b.dev, err = openDevice(c); err != nil {
			return err
		}
		defer b.dev.Close()
		// The twin reads the weights from here.
		if err := create(b.path("model.safetensors"), os.O_TRUNC, func(f *os.File) error { return b.model.Write(f) }); err != nil {
			return err
		}
		for _, name := range c.Args().Slice() {
			s, known := scenes[name]
			if !known {
				return fmt.Errorf("no scene is named %q; see --help", name)
			}
			s.name = name
			if err := errors.Join(measure(b, s), b.dev.Err()); err != nil {
				return err
			}
		}
		return nil
	}
}

func loadModel(path string) (*net.Model, error) {
	if path == "builtin" {
		return net.Builtin()
	}
	return net.Load(path)
}

func openDevice(c *cli.Context) (device.Device, error) {
	switch name := c.String("device"); {
	case name == "cuda":
		return cuda.Open(0)
	case name != "cpu":
		return nil, fmt.Errorf("--device must be cpu or cuda, not %q", name)
	case c.Bool("float32"):
		return cpu.NewWith(runtime.GOMAXPROCS(0), simd.AVX512), nil
	}
	return cpu.New(runtime.GOMAXPROCS(0)), nil
}

func (b *bench) path(name string) string { return filepath.Join(b.flags.String("out"), name) }

func create(path string, mode int, write func(*os.File) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Close())
}

// record adds a row to times.tsv.
func (b *bench) record(job, runner string, seconds float64) error {
	return create(b.path("times.tsv"), os.O_APPEND, func(f *os.File) error {
		_, err := fmt.Fprintf(f, "%s\t%s\t%g\n", job, runner, seconds)
		return err
	})
}

// fastest returns the least seconds that the work queued by f takes, since other load only ever adds time.
func (b *bench) fastest(f func() error) (float64, error) {
	best := math.Inf(1)
	for range max(1, b.flags.Int("repeat")) {
		start := time.Now()
		if err := errors.Join(f(), b.dev.Err()); err != nil {
			return 0, err
		}
		best = min(best, time.Since(start).Seconds())
	}
	return best, nil
}
