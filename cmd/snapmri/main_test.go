package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"snapmri/internal/reader"
)

// asProgram, when in the environment, makes the test binary act as the program.
const asProgram = "SNAPMRI_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	reader.Serve()
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// snapmri runs a command line in this process, and stops the test unless it exits with status.
func snapmri(t testing.TB, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, messages strings.Builder
	if got := run(t.Context(), append([]string{"snapmri"}, args...), &out, &messages); got != status {
		t.Fatalf("snapmri %s: exit status %d, want %d\n%s", strings.Join(args, " "), got, status, &messages)
	}
	return out.String(), messages.String()
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestFlagsMayStandAnywhere(t *testing.T) {
	app := &cli.App{Commands: []*cli.Command{{Name: "do", Flags: []cli.Flag{outFlag(""), quietFlag()}}}}
	for line, want := range map[string]string{
		"a --out d b --quiet":   "--out d --quiet -- a b",
		"--quiet a -o=d":        "--quiet -o=d -- a",
		"a --out -- -- --quiet": "--out -- -- a --quiet",
		"a -h b":                "--help",
	} {
		got, err := flagsFirst(app, strings.Fields("snapmri do "+line))
		if err != nil || !slices.Equal(got[2:], strings.Fields(want)) {
			t.Errorf("%s became %q (%v), want %s", line, got, err, want)
		}
	}
	for _, line := range []string{"a --out", "a --out --quiet"} {
		if _, err := flagsFirst(app, strings.Fields("snapmri do "+line)); err == nil {
			t.Errorf("%s: a flag without its value was accepted", line)
		}
	}
}

func TestEveryCommandHasAnExampleAndRefusesUnknownFlags(t *testing.T) {
	for _, command := range commands() {
		help, _ := snapmri(t, exitDone, command.Name, "--help")
		wantText(t, help, "Example", "snapmri "+command.Name+" ")
		_, message := snapmri(t, exitUsage, command.Name, "input", "--nonsense")
		wantText(t, message, "nonsense")
	}
	snapmri(t, exitUsage, "nonsense")
	snapmri(t, exitUsage, "--nonsense")
}
