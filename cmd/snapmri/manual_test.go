package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestCommandsPageIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	must(t, err)
	if want, _ := snapmri(t, exitDone, "manual", "markdown"); string(page) != want {
		t.Error("docs/commands.md is out of date: run go generate ./cmd/snapmri")
	}
}

// Each format is handed to the program that reads it.
func TestManualAndCompletionsWork(t *testing.T) {
	for format, c := range map[string]struct{ command, want []string }{
		"man": {[]string{"man", "--warnings", "-E", "ascii", "-l", "./page"}, []string{"snapmri recon INPUT", "--cg-steps N", "(default: 20)"}},
		"bash": {[]string{"bash", "-c", `. ./page
			COMP_WORDS=(snapmri ph) COMP_CWORD=1; _snapmri; echo "<${COMPREPLY[*]}>"
			COMP_WORDS=(snapmri recon a --cg) COMP_CWORD=3; _snapmri; echo "<${COMPREPLY[*]}>"`}, []string{"<phantom>", "<--cg-steps>"}},
		"fish": {[]string{"fish", "--no-config", "-c", `source page; complete -C 'snapmri ph'; complete -C 'snapmri recon a --cg'`},
			[]string{"phantom\twrite", "--cg-steps\ttake"}},
		// zsh completes only at a terminal, so its two helpers just print what they are offered.
		"zsh": {[]string{"zsh", "-fc", `_describe() { print -rl -- "${(@P)2}" }; _arguments() { print -rl -- "$@" }
			CURRENT=2 words=(snapmri ph); . ./page; CURRENT=3 words=(snapmri recon -); . ./page`}, []string{"phantom:write", "--cg-steps[take"}},
	} {
		t.Run(format, func(t *testing.T) {
			needCommand(t, c.command[0], "--version")
			t.Chdir(t.TempDir())
			page, _ := snapmri(t, exitDone, "manual", format)
			must(t, os.WriteFile("page", []byte(page), 0o666))
			var complaints strings.Builder
			process := exec.Command(c.command[0], c.command[1:]...)
			process.Env, process.Stderr = append(os.Environ(), "LC_ALL=C.UTF-8", "MANWIDTH=200"), &complaints
			out, err := process.Output()
			if err != nil || complaints.Len() > 0 {
				t.Errorf("%v: %s", err, &complaints)
			}
			if strings.Contains(string(out), "has been minimized") {
				t.Skip("man is only a placeholder on this system")
			}
			wantText(t, string(out), c.want...)
		})
	}
	snapmri(t, exitUsage, "manual", "conventions")
}
