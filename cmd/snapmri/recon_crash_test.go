package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"snapmri/internal/atomicfile"
	"snapmri/internal/batch"
)

// program returns a recon with the quick flags and those in line, as a process of its own that the
// command in wrapper, if any, starts.
func program(t *testing.T, line string, wrapper ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	args := append(append(wrapper, self), strings.Fields("recon"+quick+line)...)
	process := exec.CommandContext(t.Context(), args[0], args[1:]...)
	process.Env = append(os.Environ(), asProgram+"=1")
	return process
}

// withBatch makes n scans in the folder in, and returns what an undisturbed run with flags makes of them.
func withBatch(t *testing.T, n int, flags string) map[string]string {
	var paths []string
	for i := range n {
		paths = append(paths, fmt.Sprintf("in/%d.h5", i))
	}
	withScans(t, paths...)
	reconstruct(t, exitDone, "in --out whole "+flags)
	return contents(t, "whole")
}

// wantWholeOrAbsent checks that each visible file under dir is as in one of the versions.
func wantWholeOrAbsent(t *testing.T, dir string, versions ...map[string]string) {
	t.Helper()
	got := contents(t, dir)
	for name := range got {
		if atomicfile.Within(name) {
			continue
		}
		stem, _, _ := strings.Cut(name, ".")
		whole := false
		for _, want := range versions {
			whole = whole || got[name] == want[name] && got[stem+".h5"] == want[stem+".h5"]
		}
		if !whole {
			t.Errorf("%s is partial, or does not belong to its result", name)
		}
		for sibling := range versions[0] {
			if folder := filepath.Dir(name); folder != "." && strings.HasPrefix(sibling, folder) && got[sibling] == "" {
				t.Errorf("%s is there without %s", name, sibling)
			}
		}
	}
}

// killAtRandom starts line again and again, and kills it at some moment of an undisturbed run's time.
func killAtRandom(t *testing.T, line string, check func()) {
	start := time.Now()
	must(t, program(t, line+" --out timing").Run())
	whole, random := time.Since(start), rand.New(rand.NewPCG(1, 2))
	must(t, os.MkdirAll("out", 0o777))
	for range 10 {
		process := program(t, line+" --out out")
		must(t, process.Start())
		time.Sleep(time.Duration(random.Float64() * 0.6 * float64(whole)))
		_ = process.Process.Kill() // It may have finished.
		_ = process.Wait()
		check()
	}
}

func TestKilledRunsLoseNothing(t *testing.T) {
	const flags = "--save-draws --format h5,png,dicom"
	first := withBatch(t, 8, flags)
	inputs := contents(t, "in")
	killAtRandom(t, "in "+flags, func() { wantWholeOrAbsent(t, "out", first) })
	reconstruct(t, exitDone, "in --out out "+flags)
	wantContents(t, "out", first)

	const again = flags + " --seed 1 --overwrite"
	reconstruct(t, exitDone, "in --out second "+again)
	second := contents(t, "second")
	killAtRandom(t, "in "+again, func() { wantWholeOrAbsent(t, "out", first, second) })
	reconstruct(t, exitDone, "in --out out "+again)
	wantContents(t, "out", second)
	wantContents(t, "in", inputs)
}

func TestInterruptLeavesNothingBehind(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		withScans(t, "in/a.h5", "in/b.h5")
		process := program(t, "in --out out --draws 4096 --steps 32 --save-draws")
		var messages strings.Builder
		process.Stderr = &messages
		must(t, process.Start())
		for started := []string(nil); len(started) == 0; time.Sleep(20 * time.Millisecond) {
			started, _ = filepath.Glob("out/.*/*/a.h5")
		}
		must(t, process.Process.Signal(signal))
		_ = process.Wait()
		if status := process.ProcessState.ExitCode(); status != exitFailed {
			t.Errorf("exit status %d after %v", status, signal)
		}
		wantText(t, messages.String(), "2 left for a rerun", "interrupted")
		wantFiles(t, "out", "")
	}
}

func TestTwoRunsShareAFolder(t *testing.T) {
	want := withBatch(t, 6, "")
	// Both must wait for this file, which a third run seems to be writing.
	held, err := atomicfile.Begin("out/3.h5")
	must(t, err)
	var processes [2]*exec.Cmd
	var lines [2]strings.Builder
	var messages [2]io.Reader
	for i := range processes {
		processes[i] = program(t, "in --out out --json")
		processes[i].Stdout = &lines[i]
		messages[i], err = processes[i].StderrPipe()
		must(t, err)
		must(t, processes[i].Start())
	}
	for _, m := range messages {
		for s := bufio.NewScanner(m); s.Scan() && !strings.HasPrefix(s.Text(), "waiting for"); {
		}
	}
	if _, err := os.Stat("out/3.h5"); err == nil {
		t.Error("a file that another run held was written")
	}
	held.Close()
	counts := map[batch.Status]int{}
	for i, process := range processes {
		must(t, process.Wait())
		for _, o := range outcomes(t, lines[i].String()) {
			counts[o.Status]++
		}
	}
	if counts[batch.Done] != 6 || counts[batch.Skipped] != 6 {
		t.Errorf("the runs did not share the work: %v", counts)
	}
	wantContents(t, "out", want)
}

// needCommand skips the test unless a command works here.
func needCommand(t *testing.T, args ...string) {
	if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Skipf("needs %s: %v %s", strings.Join(args, " "), err, out)
	}
}

// wantWriteFailure runs a process in which every failure must be one line that ends in advice.
func wantWriteFailure(t *testing.T, process *exec.Cmd, advice string) {
	t.Helper()
	out, _ := process.CombinedOutput()
	if process.ProcessState.ExitCode() != exitFailed || len(out) == 0 {
		t.Errorf("%v: %s", process.ProcessState, out)
	}
	for line := range strings.Lines(string(out)) {
		if !strings.Contains(line, ": cannot write out/") || !strings.HasSuffix(line, advice+"\n") || atomicfile.Within(line) {
			t.Errorf("unclear message: %s", line)
		}
	}
}

func TestFullDisk(t *testing.T) {
	const flags = " --save-draws --format h5,png,dicom --quiet"
	want := withBatch(t, 3, flags)
	needCommand(t, "unshare", "-Urm", "mount", "-t", "tmpfs", "small", "whole")
	// The small disk exists only for the one process, so its contents are copied out.
	const script = `mkdir -p out && mount -t tmpfs -o size=$0k small out && "$@"; status=$?; cp -r out "left$0"; exit $status`
	for _, kilobytes := range []string{"4", "12", "24", "60", "100", "170", "260", "400"} {
		wantWriteFailure(t, program(t, "in --out out"+flags, "unshare", "-Urm", "sh", "-c", script, kilobytes), "free some space and run the command again")
		left := "left" + kilobytes
		wantWholeOrAbsent(t, left, want)
		if hidden, _ := filepath.Glob(left + "/.*"); len(hidden) > 0 {
			t.Errorf("%v stay", hidden)
		}
	}
	reconstruct(t, exitDone, "in --out left400"+flags)
	wantContents(t, "left400", want)
}

func TestFailedOverwriteKeepsTheOldResult(t *testing.T) {
	want := withBatch(t, 1, "")
	must(t, os.Rename("whole", "out"))
	wantWriteFailure(t, program(t, "in --out out --overwrite --seed 1 --quiet", "sh", "-c", `ulimit -f 16; exec "$@"`, "sh"),
		"free some space and run the command again")
	wantContents(t, "out", want)
}

func TestReadOnlyFolder(t *testing.T) {
	withScans(t, "in/a.h5", "in/b.h5")
	var wrapper []string
	if os.Getuid() == 0 { // Permissions bind root only in a user namespace.
		wrapper = []string{"unshare", "-U"}
		needCommand(t, "unshare", "-U", "true")
	}
	reconstruct(t, exitDone, "in/a.h5 --out out")
	before := contents(t, "out")
	for _, dir := range []string{"in", "out"} {
		must(t, os.Chmod(dir, 0o555))
		defer func() { must(t, os.Chmod(dir, 0o755)) }()
	}
	must(t, program(t, "in/a.h5 --out out", wrapper...).Run()) // Nothing is left to write.
	wantWriteFailure(t, program(t, "in --out out --quiet", wrapper...), "choose a folder that you may write to")
	wantContents(t, "out", before)
	must(t, program(t, "in --out elsewhere", wrapper...).Run())
}
