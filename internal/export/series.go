package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"snapmri/internal/picture"
	"snapmri/internal/result"
)

// series is the images of one contrast and set. They share a grey window and a colour scale.
type series struct {
	// number is its place among the result's series, from 0.
	number int
	// words tell it from the result's other series, as in "contrast 2".
	words []string
	// frames are in order of time, then of orientation, then along the normal.
	frames []*frame
	times  int
	levels picture.Levels
}

// suffix is the series' part of a file name.
func (s *series) suffix() (text string) {
	for _, word := range s.words {
		text += "-" + strings.ReplaceAll(word, " ", "")
	}
	return text
}

// arrange sorts a result's images into series.
func arrange(info *result.Info) (all []*series) {
	sliceCount, contrasts, sets := 0, false, false
	for _, im := range info.Images {
		sliceCount = max(sliceCount, im.Slice+1)
		contrasts = contrasts || im.Contrast != info.Images[0].Contrast
		sets = sets || im.Set != info.Images[0].Set
	}
	frames := make([]*frame, len(info.Images))
	for i := range frames {
		frames[i] = newFrame(info, i, sliceCount)
	}
	for _, members := range groups(frames, func(f *frame) [2]int { return [2]int{f.Contrast, f.Set} }) {
		s := &series{number: len(all)}
		if contrasts {
			s.words = append(s.words, fmt.Sprint("contrast ", members[0].Contrast+1))
		}
		if sets {
			s.words = append(s.words, fmt.Sprint("set ", members[0].Set+1))
		}
		for _, moment := range groups(members, func(f *frame) [2]int { return [2]int{f.Repetition, f.Phase} }) {
			sortInSpace(moment)
			for place, f := range moment {
				f.series, f.time, f.place = s, s.times, place
			}
			s.frames, s.times = append(s.frames, moment...), s.times+1
		}
		all = append(all, s)
	}
	return all
}

// groups sorts frames by a key and splits them where it changes.
func groups(frames []*frame, key func(*frame) [2]int) [][]*frame {
	slices.SortStableFunc(frames, func(f, g *frame) int {
		a, b := key(f), key(g)
		return slices.Compare(a[:], b[:])
	})
	return runs(frames, func(run []*frame, f *frame) bool { return key(run[0]) == key(f) })
}

// runs splits frames before each one that does not continue the run so far.
func runs(frames []*frame, continues func(run []*frame, next *frame) bool) (all [][]*frame) {
	for len(frames) > 0 {
		n := 1
		for n < len(frames) && continues(frames[:n], frames[n]) {
			n++
		}
		all, frames = append(all, frames[:n:n]), frames[n:]
	}
	return all
}

// sortInSpace gathers parallel frames, as of a three-plane localiser, and sorts them along their normal.
func sortInSpace(frames []*frame) {
	// Only this many orientations are remembered, which keeps the search linear.
	const remembered = 64
	var leaders []*frame
	slab := make(map[*frame]int, len(frames))
	for _, f := range frames {
		from := max(0, len(leaders)-remembered)
		i := slices.IndexFunc(leaders[from:], f.parallel)
		if i < 0 {
			i, leaders = len(leaders)-from, append(leaders, f)
		}
		slab[f] = from + i
	}
	slices.SortStableFunc(frames, func(f, g *frame) int {
		return cmp.Or(cmp.Compare(slab[f], slab[g]), cmp.Compare(f.depth(), g.depth()))
	})
}

// stack is frames that one affine describes: evenly spaced parallel slices, at one or more times.
type stack struct {
	// frames holds slice z of time t at t*slices + z.
	frames []*frame
	slices int
}

// gap is the distance between slice centres.
func (k stack) gap() float64 {
	if k.slices == 1 {
		return k.frames[0].thickness
	}
	return (k.frames[k.slices-1].depth() - k.frames[0].depth()) / float64(k.slices-1)
}

// positionTolerance is how far, in millimetres, a slice may lie from where its stack puts it.
const positionTolerance = 0.02

// stacks splits a series into stacks; most series are one.
func (s *series) stacks() (all []stack) {
	var previous map[int]int // The stacks of the last time, by the place of their first slice.
	for _, moment := range runs(s.frames, func(run []*frame, f *frame) bool { return run[0].time == f.time }) {
		current := map[int]int{}
		for _, run := range runs(moment, evenlySpaced) {
			i, ok := previous[run[0].place]
			if !ok || !slices.EqualFunc(all[i].frames[:all[i].slices], run, coincide) {
				i, all = len(all), append(all, stack{slices: len(run)})
			}
			all[i].frames, current[run[0].place] = append(all[i].frames, run...), i
		}
		previous = current
	}
	return all
}

func evenlySpaced(run []*frame, next *frame) bool {
	first, gap := run[0], next.depth()-run[0].depth()
	if len(run) > 1 {
		gap = stack{run, len(run)}.gap()
	}
	expected := r3.Add(first.origin, r3.Scale(gap*float64(len(run)), first.normal()))
	return first.parallel(next) && gap > positionTolerance && r3.Norm(r3.Sub(next.origin, expected)) < positionTolerance
}

func coincide(f, g *frame) bool {
	return f.parallel(g) && r3.Norm(r3.Sub(f.origin, g.origin)) < positionTolerance
}
