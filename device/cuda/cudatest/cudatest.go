// Package cudatest lets tests use package cuda where there is no GPU. It compiles the kernels' own
// sources with the host's C++ compiler, into a library that stands in for NVIDIA's driver.
// That runs at about 1 GFLOP/s, so keep sizes tiny.
package cudatest

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"snapmri/device"
	"snapmri/device/cuda"
	"snapmri/device/cuda/internal/driver"
	"snapmri/device/cuda/internal/kernels"
)

//go:embed host
var host embed.FS

// RealGPU reports whether SNAPMRI_TEST_GPU is set, which makes Open use the first GPU.
func RealGPU() bool { return os.Getenv("SNAPMRI_TEST_GPU") != "" }

// Open returns a CUDA device that is checked for errors and closed when the test ends. It skips the
// test in a build without the cuda tag. It must come before any other use of package cuda.
func Open(t testing.TB) device.Device {
	t.Helper()
	if !driver.Built {
		t.Skip("built without the cuda tag")
	}
	if !RealGPU() {
		if err := install(); err != nil {
			t.Fatal(err)
		}
	}
	d, err := cuda.Open(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Err(); err != nil {
			t.Error(err)
		}
		d.Close()
	})
	return d
}

var install = sync.OnceValue(func() (err error) {
	driver.Library, err = build()
	return err
})

// Misaligned vector accesses trap, as they do on a GPU.
var flags = strings.Fields("-std=c++20 -O1 -fPIC -fno-strict-aliasing -fsanitize=alignment -fsanitize-undefined-trap-on-error")

// build returns the path of the stand-in. It and its objects are cached by the hash of their sources.
func build() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	cache = filepath.Join(cache, "snapmri-cudatest")
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(cache, "build")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(work) }()
	hostFiles, err := fs.Sub(host, "host")
	if err := errors.Join(err, os.CopyFS(work, hostFiles), os.CopyFS(work, kernels.Sources)); err != nil {
		return "", err
	}

	compile := func(output string, args ...string) (string, error) {
		cached := filepath.Join(cache, output)
		if _, err := os.Stat(cached); err == nil {
			return cached, nil
		}
		cmd := exec.Command("g++", append(args, "-o", output)...)
		cmd.Dir = work
		if text, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%v: %w\n%s", cmd, err, text)
		}
		return cached, os.Rename(filepath.Join(work, output), cached)
	}
	files, err := os.ReadDir(work)
	if err != nil {
		return "", err
	}
	link := []string{"-shared", "-Wl,-Bsymbolic"}
	for _, f := range files {
		if ext := filepath.Ext(f.Name()); ext != ".cu" && ext != ".cc" {
			continue
		}
		args := append([]string{"-x", "c++", f.Name()}, flags...)
		preprocess := exec.Command("g++", append(args, "-E")...)
		preprocess.Dir, preprocess.Stderr = work, os.Stderr
		source, err := preprocess.Output()
		if err != nil {
			return "", fmt.Errorf("%v: %w", preprocess, err)
		}
		object, err := compile(hashed(".o", flags, string(source)), append(args, "-c")...)
		if err != nil {
			return "", err
		}
		link = append(link, object)
	}
	return compile(hashed(".so", link), link...)
}

// hashed returns a file name that depends on all of inputs.
func hashed(extension string, inputs ...any) string {
	return fmt.Sprintf("%x%s", sha256.Sum256(fmt.Append(nil, inputs...)), extension)
}
