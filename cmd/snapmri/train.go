package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"snapmri/internal/atomicfile"
	"snapmri/internal/train"
	"snapmri/net"
	"snapmri/recon"
)

func trainCommand() *cli.Command {
	return &cli.Command{
		Name:      "train",
		Usage:     "train or fine-tune a model on fully sampled k-space files or NIfTI volumes",
		ArgsUsage: "DATA...",
		Description: "Starts from scratch, or from --model; \"--model builtin\" is the built-in one. A checkpoint,\n" +
			"MODEL.checkpoint, is stored at every report, and the same command resumes from it.\n\n" +
			"Example:\n   snapmri train scans --model builtin --time 30m --rate 3e-4 --out site.safetensors",
		Flags: []cli.Flag{
			outFlag("write the model to `MODEL`"),
			&cli.StringFlag{Name: "model", DefaultText: "from scratch", TakesFile: true, Usage: "start from the weights in `FILE`"},
			rangeFlag("train-steps", 10000, 1, 1<<30, "take `N` training steps"),
			&cli.DurationFlag{Name: "time", DefaultText: "none", Usage: "train for `TIME`, such as 90m, instead of a number of steps"},
			&cli.DurationFlag{Name: "pause", DefaultText: "never", Usage: "stop at a checkpoint after `TIME`"},
			&cli.DurationFlag{Name: "every", Value: time.Minute, Usage: "validate, report and checkpoint after each `TIME`"},
			rangeFlag("batch", 4, 1, 1024, "learn from `N` strips in each step"),
			rangeFlag("rows", 32, 8, 4096, "cut images into strips of `N` rows"),
			rangeFlag("reuse", 1, 1, 16, "use each batch for `N` steps, where simulation is the slower side"),
			rangeFlag("validation", 8, 1, 1024, "validate on `N` images"),
			&cli.Float64Flag{Name: "rate", Value: 1e-3, Usage: "peak learning `RATE`"},
			switchFlag("new-head", "keep the encoder of --model frozen and train a new head"),
			switchFlag("isotropic", "train the head from an isotropic source, as an ablation"),
			seedFlag(), deviceFlag(), threadsFlag(), overwriteFlag(), jsonFlag(), quietFlag(),
		},
		Action: runTrain,
	}
}

func trainRecipe(c *cli.Context) (train.Recipe, error) {
	r := train.Recipe{
		Steps: c.Int("train-steps"), Time: c.Duration("time"), Batch: c.Int("batch"), Rows: c.Int("rows"),
		Reuse: c.Int("reuse"), Rate: c.Float64("rate"), Seed: c.Uint64("seed"), HeadOnly: c.Bool("new-head"),
	}
	if c.IsSet("time") {
		r.Steps = 0
	}
	switch {
	case !c.Args().Present():
		return r, usagef("train needs files or folders to learn from")
	case c.IsSet("time") && c.IsSet("train-steps"):
		return r, usagef("give --time or --train-steps, not both")
	case c.IsSet("time") && r.Time <= 0, c.Duration("every") <= 0, c.Duration("pause") < 0:
		return r, usagef("--time, --every and --pause must be positive")
	case !(r.Rate > 0 && r.Rate <= 1e6):
		return r, usagef("--rate must be positive")
	case r.HeadOnly && !c.IsSet("model"):
		return r, usagef("--new-head needs --model")
	}
	return r, nil
}

// startingModel returns the weights that the flags ask to start from.
func startingModel(c *cli.Context) (model *net.Model, err error) {
	if !c.IsSet("model") {
		model = net.New(recon.DefaultArchitecture(), c.Uint64("seed"))
	} else if model, err = loadModel(c); err != nil {
		return nil, err
	}
	if c.Bool("new-head") {
		model.ResetHead(c.Uint64("seed"))
	}
	model.Isotropic = c.Bool("isotropic")
	return model, nil
}

// resume returns the checkpoint of the run with this plan, or start if there is none.
func resume(c *cli.Context, checkpoint, plan string, start *net.Model) (*net.Model, error) {
	model, err := net.Load(checkpoint)
	switch {
	case err == nil && model.Run != nil && model.Run.Plan == plan:
		return model, nil
	case errors.Is(err, fs.ErrNotExist) || c.Bool("overwrite"):
		start.Run = &net.Run{Plan: plan}
		return start, nil
	case err != nil:
		return nil, err
	}
	return nil, fmt.Errorf("%s belongs to a run with other data or settings; repeat that command, or add --overwrite", checkpoint)
}

// checkModelOut refuses a path for a new model that would cost the user a file.
func checkModelOut(c *cli.Context, out string, inputs []string) error {
	existing, err := os.Stat(out)
	isOut := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, existing)
	}
	switch {
	case err != nil:
		return nil
	case existing.IsDir() || slices.ContainsFunc(inputs, isOut):
		return usagef("--out %s is a folder or an input; name a new model file", out)
	case existing.Size() > 0 && !isSafetensors(out):
		return fmt.Errorf("%s exists and is not a model, so it is never replaced; choose another --out", out)
	case !c.Bool("overwrite"):
		return fmt.Errorf("%s exists; add --overwrite to replace it", out)
	}
	return nil
}

func runTrain(c *cli.Context) error {
	out, err := requireFlag(c, "out")
	if err != nil {
		return err
	}
	recipe, err := trainRecipe(c)
	if err != nil {
		return err
	}
	model, err := startingModel(c)
	if err != nil {
		return err
	}
	data, err := train.Load(c.Context, c.Args().Slice(), c.Int("threads"))
	if err != nil {
		return err
	}
	if err := checkModelOut(c, out, data.Files); err != nil {
		return err
	}
	checkpoint := out + ".checkpoint"
	if model, err = resume(c, checkpoint, train.Plan(model, data, recipe), model); err != nil {
		return err
	}
	// Holding the destination keeps a second run away, and shows at once if it cannot be written.
	claim, err := atomicfile.TryBegin(out)
	if err != nil {
		return atomicfile.Describe(out, err)
	}
	defer claim.Close()
	dev, err := openDevice(c)
	if err != nil {
		return err
	}
	defer dev.Close()

	err = train.Run(c.Context, dev, model, data, train.Config{
		Recipe: recipe, Workers: max(1, c.Int("threads")-1), Every: c.Duration("every"), Pause: c.Duration("pause"),
		Validation: c.Int("validation"), Report: func(p train.Progress) { reportTraining(c, p) },
		Checkpoint: func(m *net.Model) error { return atomicfile.Write(checkpoint, m.Write) },
	})
	if errors.Is(err, train.ErrPaused) {
		_, err = fmt.Fprintf(c.App.ErrWriter, "paused at %s; the same command resumes\n", checkpoint)
		return err
	}
	if err != nil {
		return err
	}
	claim.Close()
	if err := atomicfile.Write(out, model.Write); err != nil {
		return err
	}
	inform(c, "Wrote %s", out)
	return os.Remove(checkpoint)
}

func reportTraining(c *cli.Context, p train.Progress) {
	if c.Bool("json") {
		_ = json.NewEncoder(c.App.Writer).Encode(p)
	}
	if c.Bool("quiet") {
		return
	}
	line := fmt.Sprintf("step %6d  PSNR %5.2f dB  calibration ratio %.2f", p.Step, p.PSNR, p.Ratio)
	if p.PerSecond > 0 {
		line += fmt.Sprintf("  loss %.3f (encoder) %.3f (head)  %.1f strips/s  %.0f%% waiting for data  %s left",
			p.EncoderLoss, p.HeadLoss, p.PerSecond, 100*p.Starved, time.Duration(p.SecondsLeft)*time.Second)
	}
	_, _ = fmt.Fprintln(c.App.ErrWriter, line)
}
