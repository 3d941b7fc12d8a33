package main

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/device/cuda"
	"snapmri/internal/pipeline"
	"snapmri/recon"
)

// streamsPerGPU is how many slices a GPU works on at once, to hide the host's part of each.
const streamsPerGPU = 3

// planDevices applies --device and --threads to a batch, and says what it took.
func planDevices(c *cli.Context) (pipeline.Plan, error) {
	collectEarly()
	threads := c.Int("threads")
	gpus, err := chooseGPUs(c, true)
	switch {
	case err != nil:
		return pipeline.Plan{}, err
	case len(gpus) == 0:
		return cpuPlan(threads), nil
	}
	var streams []pipeline.Opener
	for _, index := range slices.Repeat(gpus, streamsPerGPU) {
		streams = append(streams, func() (device.Device, error) { return cuda.Open(index) })
	}
	// Every core reads or prepares a slice while every stream has one.
	return pipeline.Plan{Devices: func(int) []pipeline.Opener { return streams },
		Slots: threads + len(streams), Reading: max(2, threads/2)}, nil
}

// cpuPlan gives each core a slice of its own, which needs no synchronisation. With fewer slices
// than cores, they share the cores out.
func cpuPlan(threads int) pipeline.Plan {
	devices := func(images int) (openers []pipeline.Opener) {
		n := min(max(images, 1), threads)
		for i := range n {
			openers = append(openers, func() (device.Device, error) { return cpu.New((threads + i) / n), nil })
		}
		return openers
	}
	return pipeline.Plan{Devices: devices, Slots: threads + 1, Reading: 1 + threads/4}
}

// openDevice opens one device as --device and --threads ask, and says which.
func openDevice(c *cli.Context) (device.Device, error) {
	gpus, err := chooseGPUs(c, false)
	switch {
	case err != nil:
		return nil, err
	case len(gpus) == 0:
		return cpu.New(c.Int("threads")), nil
	}
	return cuda.Open(gpus[0])
}

// chooseGPUs returns the indices of the GPUs to use, which are none for the CPU. Unless several
// is set, it looks at one GPU only.
func chooseGPUs(c *cli.Context, several bool) ([]int, error) {
	runtime.GOMAXPROCS(c.Int("threads"))
	choice := c.String("device")
	candidates, err := gpuCandidates(choice)
	if err != nil {
		return nil, err
	}
	if !several {
		candidates = candidates[:min(1, len(candidates))]
	}
	names, failures := make([]string, len(candidates)), make([]error, len(candidates))
	var wg sync.WaitGroup
	for i, index := range candidates {
		wg.Go(func() { names[i], failures[i] = tryGPU(index, choice == "auto") })
	}
	wg.Wait()
	var usable []int
	for i, index := range candidates {
		switch {
		case failures[i] == nil:
			usable = append(usable, index)
			inform(c, "device: cuda:%d, %s", index, names[i])
		case choice == "auto":
			warn(c, "not using GPU %d: %v", index, failures[i])
		default:
			return nil, fmt.Errorf("--device %s: %w; or use --device cpu", choice, failures[i])
		}
	}
	if len(usable) == 0 {
		processor := cpu.New(c.Int("threads"))
		defer processor.Close()
		inform(c, "device: %s", processor.Name())
	}
	return usable, nil
}

func gpuCandidates(choice string) (indices []int, err error) {
	if number, found := strings.CutPrefix(choice, "cuda:"); found {
		if index, err := strconv.ParseUint(number, 10, 16); err == nil {
			return []int{int(index)}, nil
		}
	}
	count := 0
	switch choice {
	case "cpu":
	case "auto":
		count = cuda.Count()
	case "cuda":
		count = max(1, cuda.Count()) // Opening a GPU that is not there tells why.
	default:
		return nil, usagef("--device must be auto, cpu, cuda or cuda:N, not %q", choice)
	}
	for index := range count {
		indices = append(indices, index)
	}
	return indices, nil
}

// tryGPU opens a GPU and returns its name. With check, it must also agree with the CPU.
func tryGPU(index int, check bool) (string, error) {
	gpu, err := cuda.Open(index)
	if err != nil {
		return "", err
	}
	defer gpu.Close()
	if check {
		reference := cpu.New(1)
		defer reference.Close()
		err = recon.Check(gpu, reference)
	}
	return gpu.Name(), err
}
