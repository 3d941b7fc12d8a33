package coils

import (
	"fmt"
	"testing"
)

func BenchmarkFrontEnd(b *testing.B) {
	for _, c := range []struct {
		scene
		centre, step int
	}{
		{scene{coils: 8, rows: 200, cols: 224}, 9, 14},
		{scene{coils: 8, rows: 200, cols: 224}, 18, 5},
		{scene{coils: 15, rows: 640, cols: 368, height: 320}, 29, 5},
		{scene{coils: 128, rows: 256, cols: 256}, 24, 4},
	} {
		c.sigma = 0.01
		b.Run(fmt.Sprintf("%dx%dx%d,centre=%d", c.coils, c.rows, c.cols, c.centre), func(b *testing.B) {
			full := c.full()
			s := undersample(full, c.centre, c.step)
			m := estimate(b, s)
			x := m.Project(full)
			for _, job := range []struct {
				name string
				run  func()
			}{
				{"Estimate", func() { estimate(b, s) }},
				{"Project", func() { m.Project(full) }},
				{"Power", func() { m.Power(x) }},
			} {
				b.Run(job.name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						job.run()
					}
				})
			}
		})
	}
}
