package main

import (
	"runtime/debug"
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
