package batch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const signature = "\x89HDF\r\n\x1a\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree moves into a new folder with the given files. Contents that begin with "-> " make a link.
func tree(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for path, content := range files {
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o666))
		}
	}
}

func TestFind(t *testing.T) {
	tree(t, map[string]string{
		"in/b.h5": signature, "in/sub/a.mrd": signature, "in/broken.h5": "text",
		"in/odd.dat": signature, "in/block": strings.Repeat(" ", 1024) + signature,
		"in/notes.txt": "text", "in/._b.h5": "resource fork", "in/.snapshot/b.h5": signature,
		"in/out/b.h5": signature, "in/alias": "-> out", "in/sub/loop": "-> ..",
		"in/linked": "-> ../elsewhere", "elsewhere/c.h5": signature, "in/dangling.h5": "-> nowhere",
	})
	must(t, syscall.Mkfifo("in/pipe.h5", 0o666))
	must(t, syscall.Mkfifo("in/pipe", 0o666))
	inputs, err := Find([]string{"in", "missing.h5", "./in/b.h5"}, "in/out")
	must(t, err)
	var got []string
	for _, in := range inputs {
		if in.Err != nil {
			in.Name += "!"
		}
		got = append(got, in.Name)
	}
	want := []string{"b.h5", "block", "broken.h5", "dangling.h5!", "linked/c.h5", "missing.h5!", "odd.dat", "pipe.h5!", "sub/a.mrd"}
	if !slices.Equal(got, want) {
		t.Errorf("found %q\nwant  %q", got, want)
	}
	for _, out := range []string{"in", "in/b.h5"} {
		if _, err := Find([]string{"in"}, out); err == nil {
			t.Errorf("--out %s was accepted", out)
		}
	}
}

func TestCheckOutputs(t *testing.T) {
	tree(t, map[string]string{
		"a/x.h5": signature, "a/x.mrd": signature, "b/x.h5": signature, "b/x.mrd.h5": signature,
		"link": "-> a", "soft/x.h5": "-> ../a/x.h5", "hard/keep": "",
		"c/x.h5": signature, "c/x.dicom/y.h5": signature,
	})
	must(t, os.Link("a/x.h5", "hard/x.h5"))
	for _, c := range []struct{ inputs, out, want string }{
		{"a", "out", ""},
		{"a/x.mrd", "a", ""},
		{"a b/x.h5", "out", "both"},
		{"a/x.mrd b/x.mrd.h5", "out", "both"},
		{"c", "out", "both"},
		{"a/x.h5", "a", "replace the input"},
		{"a/x.h5", "link", "replace the input"},
		{"a/x.h5", "hard", "replace the input"},
		{"soft/x.h5", "a", "replace the input"},
		{"a/x.mrd b/x.h5", "b", "replace the input"},
		{"a/x.h5 c/x.dicom/y.h5", "c", "replace the input"},
	} {
		inputs, err := Find(strings.Fields(c.inputs), c.out)
		must(t, err)
		err = CheckOutputs(inputs, func(in Input) []string {
			return []string{in.Stem(c.out) + ".h5", in.Stem(c.out) + ".dicom"}
		})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s --out %s gave %v, want %q", c.inputs, c.out, err, c.want)
		}
	}
}

func TestShardsCoverEachInputOnce(t *testing.T) {
	inputs := make([]Input, 7)
	for i := range inputs {
		inputs[i].Size = int64(i)
	}
	for count := 1; count < 10; count++ {
		taken := make([]int, len(inputs))
		for index := range count {
			for _, in := range (Shard{index, count}).Take(inputs) {
				taken[in.Size]++
			}
		}
		if slices.Min(taken) != 1 || slices.Max(taken) != 1 {
			t.Errorf("%d shards take the inputs %v times", count, taken)
		}
	}
	for _, text := range []string{"", "1", "2/2", "-1/2", "0/0", "a/b", "0/1/2"} {
		if _, err := ParseShard(text); err == nil {
			t.Errorf("--shard %q was accepted", text)
		}
	}
}

func TestStampSeesAWriteThatKeepsSizeAndDate(t *testing.T) {
	tree(t, map[string]string{"x": "before"})
	before, err := NewStamp("x")
	must(t, err)
	later := time.Now().Add(time.Minute)
	if !before.Proves(before.String(), later) || before.Proves(before.String(), time.Now()) {
		t.Error("a stamp must prove itself, but only once it has aged")
	}
	first, err := Fingerprint(t.Context(), "x")
	must(t, err)

	after := before
	for after.changed.Equal(before.changed) { // Until the file system's clock ticks.
		must(t, os.WriteFile("x", []byte("after!"), 0o666))
		must(t, os.Chtimes("x", before.modified, before.modified))
		after, err = NewStamp("x")
		must(t, err)
	}
	second, err := Fingerprint(t.Context(), "x")
	must(t, err)
	if after.Proves(before.String(), later) || first == second {
		t.Error("the change went unseen")
	}
	must(t, os.WriteFile("x", []byte("a longer file"), 0o666))
	if after.Check("x") == nil {
		t.Error("Check passed a file that grew")
	}
}
