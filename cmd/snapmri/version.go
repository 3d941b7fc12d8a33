package main

import (
	"fmt"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"snapmri/net"
)

// release is the version number. A release build sets it with -ldflags "-X main.release=...".
var release = "0.1.0"

// version names the release and the commit that it was built from.
func version() string {
	commit, modified := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				commit = s.Value[:min(12, len(s.Value))]
			case s.Key == "vcs.modified" && s.Value == "true":
				modified = ", modified"
			}
		}
	}
	return release + " (commit " + commit + modified + ")"
}

func init() { cli.VersionPrinter = printVersion }

// printVersion adds the built-in model, which takes too long to load for every command line.
func printVersion(c *cli.Context) {
	model, err := net.Builtin()
	if err != nil {
		warn(c, "%v", err)
		return
	}
	_, _ = fmt.Fprintf(c.App.Writer, "snapmri %s, model %s\n", version(), model.Hash())
}
