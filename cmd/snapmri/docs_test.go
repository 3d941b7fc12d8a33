package main

import (
	"flag"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"snapmri/internal/atomicfile"
	"snapmri/net"
)

const repository = "../.."

var (
	fencedBlock  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	snapmriLine  = regexp.MustCompile(`(?m)^ *(?:\$ )?(?:\w+=\S+ )*(?:\./)?(?:bin/)?snapmri +([-a-z][^:#|>;&\n]*(?::\S[^#|>;&\n]*)?)(?:[#|>;&].*)?$`)
	outside      = regexp.MustCompile(`([ =])(?:/|\.\./)+`) // how a path leaves the scratch folder
	makeLine     = regexp.MustCompile(`(?m)(?:^ *|&& |sudo )make ([a-z]+)`)
	scriptName   = regexp.MustCompile("(?m)(?:^|[ `(])(scripts/[\\w.-]*\\w)")
	relativeLink = regexp.MustCompile(`\]\(([^):#]+)[#)]`)
)

// eachPage runs a subtest on the text of README.md and of every other page.
func eachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	top, _ := filepath.Glob(repository + "/*.md")
	docs, _ := filepath.Glob(repository + "/docs/*.md")
	if len(docs) == 0 {
		t.Fatal("found no pages")
	}
	for _, path := range slices.Concat(top, docs) {
		text, err := os.ReadFile(path)
		must(t, err)
		t.Run(filepath.Base(path), func(t *testing.T) { check(t, path, strings.ReplaceAll(string(text), "\\\n", " ")) })
	}
}

// The snapmri lines of each ```sh block run in order, in a folder of their own and at a tiny size; an input
// that is not there yet is made up from its name. In any other block, and in lines that need a shell, a GPU
// or a noise scan, only the command and its flags are checked. docs/commands.md brings in every --help example.
func TestDocumentedCommandsRun(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
			t.Chdir(t.TempDir())
			for _, match := range snapmriLine.FindAllStringSubmatch(block[2], -1) {
				line := match[1]
				if block[1] == "sh" && !strings.ContainsAny(line, `$*"'~`) && !strings.Contains(line, " cuda") && !strings.Contains(line, "--noise ") {
					runSmall(t, strings.Fields(outside.ReplaceAllString(line, "$1")))
				} else if command := newApp(nil, nil).Command(strings.Fields(line)[0]); command != nil {
					wantKnownFlags(t, command, line)
				}
			}
		}
	})
}

func TestDocsNameOnlyWhatExists(t *testing.T) {
	makefile, err := os.ReadFile(repository + "/Makefile")
	must(t, err)
	eachPage(t, func(t *testing.T, path, text string) {
		for dir, names := range map[string]*regexp.Regexp{repository: scriptName, filepath.Dir(path): relativeLink} {
			for _, match := range names.FindAllStringSubmatch(text, -1) {
				if _, err := os.Stat(filepath.Join(dir, match[1])); err != nil {
					t.Error(err)
				}
			}
		}
		for _, match := range makeLine.FindAllStringSubmatch(strings.Join(fencedBlock.FindAllString(text, -1), "\n"), -1) {
			if !strings.Contains(string(makefile), "\n"+match[1]+":") {
				t.Errorf("the Makefile has no target %s", match[1])
			}
		}
	})
}

func wantKnownFlags(t *testing.T, command *cli.Command, line string) {
	for _, word := range strings.Fields(line) {
		name, isFlag := strings.CutPrefix(strings.Split(word, "=")[0], "--")
		if isFlag && name != "help" && !slices.ContainsFunc(command.Flags, func(f cli.Flag) bool { return f.Names()[0] == name }) {
			t.Errorf("snapmri %s: there is no flag --%s", line, name)
		}
	}
}

// tiny is a phantom that still has a centre at x10.
var tiny = []string{"--size", "32", "--width", "128", "--coils", "4", "--slices", "1"}

func runSmall(t *testing.T, args []string) {
	if command := newApp(nil, nil).Command(args[0]); command != nil && !slices.Contains(args, "--help") {
		set := flag.NewFlagSet("", flag.ContinueOnError)
		for _, f := range command.Flags {
			must(t, f.Apply(set))
		}
		ordered, err := flagsFirst(newApp(nil, nil), append([]string{"snapmri"}, args...))
		must(t, err)
		must(t, set.Parse(ordered[2:]))
		inputs := set.Args()
		set.Visit(func(f *flag.Flag) {
			if name := f.Value.String(); f.Name == "like" || f.Name == "model" && name != "builtin" {
				inputs = append(inputs, name)
			}
		})
		if args[0] != "phantom" && args[0] != "manual" {
			for _, input := range inputs {
				makeUp(t, input, args[0] == "export")
			}
		}
		args = shrink(args)
	}
	snapmri(t, exitDone, args...)
}

// shrink makes a job short. Where a flag is given twice, the later one counts.
func shrink(args []string) []string {
	switch args[0] {
	case "phantom":
		return append(args, tiny...)
	case "train":
		for _, name := range []string{"--time", "--pause"} {
			if i := slices.Index(args, name); i > 0 {
				args = slices.Delete(args, i, i+2)
			}
		}
		return append(args, "--train-steps", "1", "--batch", "1", "--rows", "8", "--validation", "1")
	}
	return args
}

// makeUp writes a file or folder of the kind that its name suggests, unless it exists.
func makeUp(t *testing.T, path string, isResult bool) {
	if _, err := os.Stat(path); err == nil {
		return
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	work := t.TempDir()
	switch extension := filepath.Ext(path); {
	case extension == "":
		for i := range 10 {
			makeUp(t, filepath.Join(path, "scan"+strconv.Itoa(i)+".h5"), isResult)
		}
	case extension == ".safetensors":
		model, err := net.Builtin()
		must(t, err)
		must(t, atomicfile.Write(path, model.Write))
	case extension == ".dcm" || extension == ".gz" || isResult || strings.HasPrefix(path, "result"):
		makeUp(t, work+"/scan.h5", false)
		snapmri(t, exitDone, "recon", work+"/scan.h5", "--out", work+"/out", "--format", "h5,dicom,nifti", "--draws", "2", "--save-draws")
		made, _ := filepath.Glob(work + "/out/" + map[string]string{".h5": "*.h5", ".dcm": "*/*/*.dcm", ".gz": "*.gz"}[extension])
		if len(made) == 0 {
			t.Fatalf("cannot make up %s", path)
		}
		must(t, os.Rename(made[0], path))
	default:
		seed := strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(filepath.Base(path)))), 10)
		snapmri(t, exitDone, append([]string{"phantom", path, "--seed", seed}, tiny...)...)
	}
}
