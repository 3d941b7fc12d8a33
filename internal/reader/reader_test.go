package reader

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"snapmri/ismrmrd"
)

func TestMain(m *testing.M) {
	Serve()
	os.Exit(m.Run())
}

// misbehave does what a damaged file does to libhdf5, and otherwise returns the child's process ID.
var misbehave = Register("misbehave", func(_, how string) (int, error) {
	switch how {
	case "crash":
		return 0, syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "hang":
		time.Sleep(time.Hour)
	case "spin":
		for start := time.Now(); time.Since(start) < time.Hour; {
			runtime.Gosched()
		}
	case "allocate":
		_, err := syscall.Mmap(-1, 0, 2*spareMemory, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		return 0, err
	}
	return os.Getpid(), nil
})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeScan writes fully sampled slices whose samples all differ.
func writeScan(t testing.TB, images, coils, rows, cols int) string {
	path := filepath.Join(t.TempDir(), "scan.h5")
	must(t, ismrmrd.WriteFastMRI(path, "AXT1", make([]ismrmrd.Image, images), func(image int) (*ismrmrd.Slice, error) {
		s := &ismrmrd.Slice{Coils: coils, Rows: rows, Cols: cols, Height: rows / 2, Width: cols, Band: [2]int{0, cols},
			Measured: slices.Repeat([]bool{true}, cols), KSpace: make([]complex64, coils*rows*cols)}
		for i := range s.KSpace {
			s.KSpace[i] = complex(float32(i), float32(image+1))
		}
		return s, nil
	}))
	return path
}

func TestChildrenReadWhatTheLibraryReads(t *testing.T) {
	path := writeScan(t, 6, 2, 16, 9)
	direct, err := ismrmrd.Open(path)
	must(t, err)
	defer func() { must(t, direct.Close()) }()
	f, err := Open(t.Context(), path)
	must(t, err)
	defer func() { must(t, f.Close()) }()
	f.turns = make(chan struct{}, 3)
	noise := &ismrmrd.NoiseScan{Coils: 2, Covariance: []complex128{2, 1i, -1i, 3}}
	if f.UseNoise(t.Context(), &ismrmrd.NoiseScan{Coils: 1, Covariance: []complex128{1}}, "wrong") == nil {
		t.Error("a noise scan with too few channels was accepted")
	}
	must(t, errors.Join(direct.UseNoise(noise, "test"), f.UseNoise(t.Context(), noise, "test")))
	if !reflect.DeepEqual(f.Scan, direct.Scan) {
		t.Errorf("scan = %+v, want %+v", f.Scan, direct.Scan)
	}
	var readers sync.WaitGroup
	for i := range f.Images {
		want, err := direct.Slice(i)
		must(t, err)
		wantTarget, err := direct.Target(i)
		must(t, err)
		readers.Go(func() {
			if got, err := f.Slice(t.Context(), i); !reflect.DeepEqual(got, want) {
				t.Errorf("slice %d differs: %v", i, err)
			}
			if got, err := f.Target(t.Context(), i); !slices.Equal(got, wantTarget) {
				t.Errorf("target %d differs: %v", i, err)
			}
		})
	}
	readers.Wait()
}

func TestErrorsKeepTheirIdentity(t *testing.T) {
	if _, err := Open(t.Context(), "reader_test.go"); !errors.Is(err, ismrmrd.ErrNotHDF5) {
		t.Errorf("text file: %v", err)
	}
	if _, err := Open(t.Context(), "missing.h5"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
}

func TestFailureCostsOneRequest(t *testing.T) {
	usual := patience
	for how, want := range map[string]string{"crash": "crashed", "hang": "hung", "spin": "hung", "allocate": "cannot allocate"} {
		if want == "hung" {
			patience = 20 * time.Millisecond
		}
		_, err := misbehave.Do(t.Context(), "a.h5", how)
		patience = usual
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", how, err)
		}
		_, err = misbehave.Do(t.Context(), "a.h5", "")
		must(t, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := misbehave.Do(ctx, "a.h5", "hang"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestChildrenAreReused(t *testing.T) {
	seen := map[int]bool{}
	for range 100 {
		pid, err := misbehave.Do(t.Context(), "a.h5", "")
		must(t, err)
		seen[pid] = true
	}
	if len(seen) > len(idle) {
		t.Errorf("%d children served, and %d are left", len(seen), len(idle))
	}
}

func TestStopIdleReapsTheChildren(t *testing.T) {
	pid, err := misbehave.Do(t.Context(), "a.h5", "")
	must(t, err)
	StopIdle()
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the child is still there: %v", err)
	}
}

func TestSliceIntoFillsTheBuffer(t *testing.T) {
	f, err := Open(t.Context(), writeScan(t, 2, 3, 256, 256)) // larger than the pipe
	must(t, err)
	defer func() { must(t, f.Close()) }()
	buffer := make([]complex64, 3*256*256)
	for image := range 2 {
		s, err := f.SliceInto(t.Context(), buffer, image)
		must(t, err)
		for i, v := range buffer {
			if v != complex(float32(i), float32(image+1)) || &s.KSpace[i] != &buffer[i] {
				t.Fatalf("sample %d of image %d is %v, or is not in the buffer", i, image, v)
			}
		}
	}
}

func TestHungChildEndsWithItsParent(t *testing.T) {
	if os.Getenv("READER_TEST_PARENT") != "" {
		c, err := acquire()
		must(t, err)
		how := "hang"
		must(t, errors.Join(c.encoder.Encode(question{Name: "misbehave"}), c.encoder.Encode(&how)))
		fmt.Println(c.process.Process.Pid)
		time.Sleep(time.Minute)
	}
	parent := exec.Command(os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), "READER_TEST_PARENT=1")
	output, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	var pid int
	_, err = fmt.Fscan(bufio.NewReader(output), &pid)
	must(t, errors.Join(err, parent.Process.Kill()))
	_ = parent.Wait()
	for range 3000 {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err != nil || strings.Contains(string(stat), ") Z") {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("the child outlived its parent")
}

func BenchmarkKneeSlice(b *testing.B) {
	f, err := Open(b.Context(), writeScan(b, 1, 15, 640, 368))
	must(b, err)
	buffer := make([]complex64, 15*640*368)
	for b.Loop() {
		_, err := f.SliceInto(b.Context(), buffer, 0)
		must(b, err)
	}
	must(b, f.Close())
	StopIdle()
}

func BenchmarkTinyFile(b *testing.B) {
	path := writeScan(b, 1, 4, 64, 64)
	for b.Loop() {
		f, err := Open(b.Context(), path)
		must(b, err)
		_, err = f.Slice(b.Context(), 0)
		must(b, errors.Join(err, f.Close()))
	}
}
