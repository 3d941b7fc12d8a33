package pipeline

import (
	"context"
	"errors"
	"io"
	"testing"

	"snapmri/device"
	"snapmri/device/cpu"
	"snapmri/internal/batch"
	"snapmri/net"
	"snapmri/recon"
)

// countedDevice adds to *closed when it is closed.
type countedDevice struct {
	device.Device
	closed *int
}

func (d countedDevice) Close() {
	*d.closed++
	d.Device.Close()
}

func TestAFailedDeviceIsReplacedForTheNextFile(t *testing.T) {
	opened, closed := 0, 0
	open := func() (device.Device, error) {
		opened++
		return countedDevice{cpu.New(1), &closed}, nil
	}
	engine := NewEngine(Plan{Devices: func(int) []Opener { return []Opener{open} }, Slots: 1},
		net.New(recon.DefaultArchitecture(), 0))
	job := func(ctx context.Context, task *batch.Task) (batch.Outcome, error) {
		return batch.Outcome{Status: batch.Done}, engine.Do(ctx, task, func(*recon.Reconstructor) error {
			switch task.Name {
			case "too large":
				return errors.New("out of memory")
			case "bug":
				panic("oops")
			}
			return nil
		})
	}
	inputs := []batch.Input{{Name: "good"}, {Name: "too large"}, {Name: "bug"}, {Name: "good"}, {Name: "good"}}
	failed, err := batch.Run(t.Context(), inputs, job, batch.Options{Messages: io.Discard})
	engine.Close()
	if failed != 2 || err != nil || opened != 3 || closed != 3 {
		t.Errorf("%d files failed (%v); %d devices were opened and %d closed", failed, err, opened, closed)
	}
}
