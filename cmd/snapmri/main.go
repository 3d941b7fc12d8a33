// Snapmri reconstructs undersampled multi-coil MRI, with an uncertainty map.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"snapmri/internal/batch"
	"snapmri/internal/reader"
)

// commands lists the commands in the order of --help. Each has its own file, and ends its
// Description with an example.
func commands() []*cli.Command {
	return []*cli.Command{
		reconCommand(),
		sweepCommand(),
		trainCommand(),
		calibrateCommand(),
		exportCommand(),
		infoCommand(),
		phantomCommand(),
		manualCommand(),
	}
}

// Exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	reader.Serve()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	status := run(ctx, os.Args, os.Stdout, os.Stderr)
	reader.StopIdle()
	os.Exit(status)
}

// run carries out a command line and returns its exit status. Commands find ctx in c.Context, and
// write to c.App.Writer and c.App.ErrWriter.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	app := newApp(stdout, stderr)
	args, err := flagsFirst(app, args)
	if err == nil {
		err = app.RunContext(ctx, args)
	}
	if err == nil {
		return exitDone
	}
	status, message := exitFailed, err.Error()
	switch {
	case errors.As(err, new(usageError)), errors.As(err, new(cli.ExitCoder)):
		status, message = exitUsage, message+" (see snapmri --help)"
	case errors.Is(err, errReported):
		return exitFailed
	case errors.Is(err, context.Canceled):
		message = "interrupted"
	}
	_, _ = fmt.Fprintln(stderr, "snapmri:", batch.Printable(message))
	return status
}

func newApp(stdout, stderr io.Writer) *cli.App {
	badFlag := func(_ *cli.Context, err error, _ bool) error { return usageError{err} }
	app := &cli.App{
		Name:  "snapmri",
		Usage: "reconstruct undersampled MRI, with an uncertainty map",
		Description: "Example:\n" +
			"   snapmri phantom scan.h5\n" +
			"   snapmri recon scan.h5 --accel 4 --out results",
		Version:        version(),
		Commands:       commands(),
		Writer:         stdout,
		ErrWriter:      stderr,
		OnUsageError:   badFlag,
		ExitErrHandler: func(*cli.Context, error) {},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return usagef("there is no command %q", c.Args().First())
			}
			return cli.ShowAppHelp(c)
		},
	}
	for _, command := range app.Commands {
		command.OnUsageError = badFlag
		command.HideHelpCommand = true // An input may be called "help".
	}
	return app
}

// usageError is a mistake on the command line.
type usageError struct{ error }

// usagef returns an error that ends the program with the status for bad usage.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported ends the program with the status for a failed input, when the cause has been printed.
var errReported = errors.New("some input failed")
