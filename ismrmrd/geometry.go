package ismrmrd

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"
)

// pose is where a line's slice lies. The directions are zero unless they make a frame.
type pose struct{ centre, read, phase, slice r3.Vec }

func (l *line) pose() (p pose) {
	vec := func(v [3]float32) r3.Vec { return r3.Vec{X: float64(v[0]), Y: float64(v[1]), Z: float64(v[2])} }
	if centre := vec(l.Position); finite(r3.Norm2(centre)) {
		p.centre = centre
	}
	read, phase := vec(l.ReadDir), vec(l.PhaseDir)
	normal := r3.Cross(read, phase)
	if !(math.Abs(r3.Norm(read)-1) < 0.02 && math.Abs(r3.Norm(phase)-1) < 0.02 && math.Abs(r3.Dot(read, phase)) < 0.02) {
		return p
	}
	if r3.Dot(normal, vec(l.SliceDir)) < 0 {
		normal = r3.Scale(-1, normal)
	}
	return pose{p.centre, r3.Unit(read), r3.Unit(phase), r3.Unit(normal)}
}

// sort orders the volumes by their counters, and then along each stack's normal.
func (r *mrdReader) sort() {
	slices.SortStableFunc(r.volumes, func(a, b *volume) int { return cmp.Compare(a.slice, b.slice) })
	type place struct {
		stack  int
		height float64
	}
	places := map[*volume]place{}
	for stack, parallel := range groupBy(r.volumes, func(v *volume) [3]int {
		normal := r3.Scale(100, v.lines.lines[0].pose().slice)
		return [3]int{int(math.Round(normal.X)), int(math.Round(normal.Y)), int(math.Round(normal.Z))}
	}) {
		for _, v := range parallel {
			p := v.lines.lines[0].pose()
			places[v] = place{stack, r3.Dot(p.centre, p.slice)}
		}
	}
	slices.SortStableFunc(r.volumes, func(a, b *volume) int {
		return cmp.Or(cmp.Compare(a.repetition, b.repetition), cmp.Compare(a.phase, b.phase), cmp.Compare(a.contrast, b.contrast),
			cmp.Compare(a.set, b.set), cmp.Compare(places[a].stack, places[b].stack), cmp.Compare(places[a].height, places[b].height))
	})
}

// images lists the images of the volumes.
func (r *mrdReader) images() (images []Image) {
	array := func(v r3.Vec) [3]float64 { return [3]float64{v.X, v.Y, v.Z} }
	rows, cols, depth := r.axes[0], r.axes[1], r.axes[2]
	for _, v := range r.volumes {
		p := v.lines.lines[0].pose()
		// An odd crop of an even grid moves the middle pixel.
		centre := r3.Add(p.centre, r3.Add(r3.Scale(rows.offset(rows.out/2), p.read), r3.Scale(cols.offset(cols.out/2), p.phase)))
		for z := range depth.out {
			images = append(images, Image{
				Slice: int(v.slice)*depth.out + z, Contrast: int(v.contrast), Phase: int(v.phase), Repetition: int(v.repetition), Set: int(v.set),
				Position: array(r3.Add(centre, r3.Scale(depth.offset(z), p.slice))),
				ReadDir:  array(p.read), PhaseDir: array(p.phase), SliceDir: array(p.slice),
				Spacing: [3]float64{rows.spacing, cols.spacing, depth.spacing},
			})
		}
	}
	return images
}
