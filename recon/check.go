package recon

import (
	"fmt"
	"math"

	"snapmri/device"
	"snapmri/ismrmrd"
	"snapmri/net"
)

// Check reconstructs a tiny random slice with a tiny random network on both devices, which uses every kernel
// that a reconstruction does, and reports whether dev fails or disagrees with the reference.
func Check(dev, reference device.Device) error {
	const coils, rows, cols = 3, 16, 24
	s := &ismrmrd.Slice{Coils: coils, Rows: rows, Cols: cols, Height: rows, Width: cols, Band: [2]int{0, cols}}
	for col := range cols {
		s.Measured = append(s.Measured, col%3 == 0 || col >= 8 && col < 16)
	}
	s.KSpace = make([]complex64, coils*rows*cols)
	for i := range s.KSpace {
		if row, col := i/cols%rows-rows/2, i%cols-cols/2; s.Measured[i%cols] {
			s.KSpace[i] = complex(device.Normals(0, 0, uint32(i))) / complex(float32(1+row*row+col*col), 0)
		}
	}
	p, err := Prepare(s, 0)
	if err != nil {
		return err
	}
	a := DefaultArchitecture()
	a.Stages, a.Widths, a.HeadWidths = 2, a.Widths[:2], a.HeadWidths[:1]
	model := net.New(a, 0)
	for i := range model.Values {
		model.Values[i] += 0.02 * float32(math.Sin(float64(i))) // a new network's last layers are zero
	}
	var results [2]*Result
	for i, d := range []device.Device{dev, reference} {
		r := New(d, model)
		results[i], err = r.Run(p, Options{Draws: 2})
		r.Close()
		if err != nil {
			return err
		}
	}
	worst := max(distance(results[0].Image, results[1].Image), distance(results[0].Uncertainty, results[1].Uncertainty))
	if !(worst <= 0.01) {
		return fmt.Errorf("%s differs from %s by %.1f%% on a test image", dev.Name(), reference.Name(), 100*worst)
	}
	return nil
}

// distance returns |a - b| / |b|.
func distance(a, b []float32) float64 {
	var difference, norm float64
	for i, v := range b {
		difference, norm = difference+float64(a[i]-v)*float64(a[i]-v), norm+float64(v)*float64(v)
	}
	return math.Sqrt(difference / norm)
}
