//go:build cuda

package cuda_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"gorgonia.org/cu"

	"snapmri/device"
	"snapmri/device/cuda"
	"snapmri/device/cuda/cudatest"
	"snapmri/device/cuda/internal/driver"
	"snapmri/internal/devicetest"
)

func dims(n, h, w, c int) device.Shape { return device.Shape{N: n, H: h, W: w, C: c} }

func TestConformance(t *testing.T) { devicetest.Run(t, cudatest.Open(t), devicetest.BFloat16) }

// The driver is loaded once per process, so this runs in a child.
func TestWithoutDriver(t *testing.T) {
	if os.Getenv("WITHOUT_DRIVER") == "" {
		child := exec.Command(os.Args[0], "-test.run=^TestWithoutDriver$")
		child.Env = append(os.Environ(), "WITHOUT_DRIVER=1")
		if text, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		return
	}
	driver.Library = "libabsent.so"
	if _, err := cuda.Open(0); err == nil || !strings.Contains(err.Error(), "no NVIDIA driver") || cuda.Count() != 0 {
		t.Errorf("Open gave %v and Count %d", err, cuda.Count())
	}
}

func TestNoSuchGPU(t *testing.T) {
	cudatest.Open(t)
	for _, index := range []int{-1, cuda.Count()} {
		if _, err := cuda.Open(index); err == nil || !strings.Contains(err.Error(), "there is no GPU") {
			t.Errorf("Open(%d) gave %v", index, err)
		}
	}
}

func TestLackOfMemoryIsReported(t *testing.T) {
	if cudatest.Open(t); cudatest.RealGPU() {
		t.Skip("this would take all of a real GPU's memory")
	}
	d, err := cuda.Open(0)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	huge := d.Alloc(dims(1, 1, 1, 1<<30))
	d.Map(huge, device.Func{Op: device.Fill}, device.Tensor{}, device.Tensor{})
	device.Read(d, huge.View(5, dims(1, 1, 1, 3)))
	d.Free(huge)
	if err := d.Err(); !errors.Is(err, cu.OutOfMemory) {
		t.Errorf("Err gave %v", err)
	}
}

func TestPoolStaysBoundedAsShapesChange(t *testing.T) {
	d := cudatest.Open(t)
	step := func(w int) {
		var live []device.Tensor
		for _, c := range []int{1, 4, 16, 16, 16} {
			live = append(live, d.Alloc(dims(1, 64, w, c)))
		}
		for _, x := range live {
			d.Free(x)
		}
	}
	for w := 128; w <= 384; w++ {
		step(w)
	}
	held := cuda.Held(d)
	if most := 4 * 64 * 384 * 53; held > 4*most {
		t.Errorf("the pool holds %d bytes for at most %d in use", held, most)
	}
	if step(201); cuda.Held(d) != held {
		t.Error("a size within the known range took new memory")
	}
}

// Uploads of many sizes cross the staging chunks' ends, on devices that work side by side.
func TestUploadsOnSeveralDevices(t *testing.T) {
	var wg sync.WaitGroup
	for seed := range uint64(3) {
		d := cudatest.Open(t)
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			want := make([]float32, 3<<20)
			for i := range want {
				want[i] = rng.Float32()
			}
			x := d.Alloc(dims(1, 1, 1, len(want)))
			for at := 0; at < len(want); {
				part := slices.Clone(want[at:min(at+1+rng.IntN(1<<rng.IntN(22)), len(want))])
				d.Upload(x.View(at, dims(1, 1, 1, len(part))), part)
				clear(part)
				at += len(part)
			}
			if !slices.Equal(device.Read(d, x), want) {
				t.Error("the values changed on the way")
			}
		})
	}
	wg.Wait()
}

// Pack waits to share a launch, yet it must see the weights as they were when it was called.
func TestPackKeepsItsPlaceInTheQueue(t *testing.T) {
	d, one := cudatest.Open(t), dims(1, 1, 1, 1)
	x, y := device.From(d, one, []float32{1}), d.Alloc(one)
	var weights []device.Tensor
	var filters []device.Filter
	for i := range 70 {
		weights = append(weights, device.From(d, device.Point.Weights(1, 1), []float32{float32(i), 0.5}))
	}
	for _, w := range weights {
		filters = append(filters, d.Pack(device.Point, w, false))
	}
	d.Upload(weights[69], []float32{0, 0})
	for i, f := range filters {
		if d.Conv(y, x, device.Conv{Filter: f}); device.Read(d, y)[0] != float32(i)+0.5 {
			t.Errorf("filter %d gave %v", i, device.Read(d, y))
		}
	}
}

func TestLaunchesDoNotAllocate(t *testing.T) {
	d := cudatest.Open(t)
	x, y := d.Alloc(dims(1, 2, 2, 16)), d.Alloc(dims(1, 2, 2, 16))
	f := d.Pack(device.Point, d.Alloc(device.Point.Weights(16, 16)), false)
	if n := testing.AllocsPerRun(5, func() {
		d.Conv(y, x, device.Conv{Filter: f, Add: y})
		d.Map(y, device.Func{Op: device.Mul, P: 1}, x, y)
		d.Sum(y, x)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
