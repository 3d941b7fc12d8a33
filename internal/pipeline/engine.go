// Package pipeline is what the commands that reconstruct files have in common: opening scans with
// their noise, keeping devices busy, and the job of the recon command.
package pipeline

import (
	"context"
	"sync"

	"snapmri/device"
	"snapmri/internal/batch"
	"snapmri/net"
	"snapmri/recon"
)

// Opener opens a device.
type Opener func() (device.Device, error)

// Plan says how to use a machine.
type Plan struct {
	// Devices returns the devices for a batch of about that many images. Each takes one at a time.
	Devices func(images int) []Opener
	// Slots is how many images may be in memory, and Reading how many files are read at once.
	Slots, Reading int
}

// Engine lends reconstructors to the images of a batch. It opens a device when it first needs it.
type Engine struct {
	*batch.Slots
	// ModelHash identifies the weights.
	ModelHash string

	model *net.Model
	plan  Plan
	start sync.Once
	idle  chan *worker
}

// NewEngine returns an engine, which the caller must close.
func NewEngine(plan Plan, model *net.Model) *Engine {
	return &Engine{Slots: batch.NewSlots(plan.Slots), ModelHash: model.Hash(), model: model, plan: plan}
}

// Do waits for a reconstructor and calls f with it. When ctx ends, Do returns at once and leaves f to finish.
func (e *Engine) Do(ctx context.Context, task *batch.Task, f func(*recon.Reconstructor) error) error {
	e.start.Do(func() {
		devices := e.plan.Devices(task.ExpectedImages())
		e.idle = make(chan *worker, len(devices))
		for _, open := range devices {
			e.idle <- &worker{open: open}
		}
	})
	done := make(chan error, 1)
	select {
	case w := <-e.idle:
		go func() {
			err := w.do(e.model, f)
			if err != nil {
				w.close() // A failed device stays failed, so the next image gets a new one.
			}
			e.idle <- w
			done <- err
		}()
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close releases the devices that are not in use.
func (e *Engine) Close() {
	for range len(e.idle) {
		(<-e.idle).close()
	}
}

// worker is one device and its reconstructor, which are nil until they are used.
type worker struct {
	open          Opener
	device        device.Device
	reconstructor *recon.Reconstructor
}

func (w *worker) do(model *net.Model, f func(*recon.Reconstructor) error) (err error) {
	defer batch.Recover(&err)
	if w.reconstructor == nil {
		if w.device, err = w.open(); err != nil {
			return err
		}
		w.reconstructor = recon.New(w.device, model)
	}
	return f(w.reconstructor)
}

func (w *worker) close() {
	defer batch.Recover(new(error)) // After a panic, the device may be in any state.
	dev, reconstructor := w.device, w.reconstructor
	w.device, w.reconstructor = nil, nil
	if dev != nil {
		defer dev.Close()
	}
	if reconstructor != nil {
		reconstructor.Close()
	}
}
