package batch

import (
	"fmt"
	"math"
	"time"
)

// progress counts what is done. The number of images in a file is unknown until it is opened,
// so it estimates the rest, and the time left, from the files' sizes.
type progress struct {
	start              time.Time
	files, filesDone   int
	images, imagesDone int
	// The bytes of the files that are not yet opened, of those that are, and of their finished images.
	unopened, opened, worked float64
}

func newProgress(inputs []Input) progress {
	p := progress{start: time.Now(), files: len(inputs)}
	for _, in := range inputs {
		p.unopened += float64(in.Size)
	}
	return p
}

// count adds to the images that t has and to those that are finished.
func (p *progress) count(t *Task, images, finished int) {
	if t.images == 0 && images > 0 {
		p.unopened -= float64(t.Size)
		p.opened += float64(t.Size)
	}
	t.images, t.finished = t.images+images, t.finished+finished
	p.images, p.imagesDone = p.images+images, p.imagesDone+finished
	p.worked += float64(finished) * t.imageBytes()
}

// finish takes what t left undone out of the plan, so that skipped and failed files do not pass for speed.
func (p *progress) finish(t *Task) {
	p.filesDone++
	if t.images == 0 {
		p.unopened -= float64(t.Size)
	}
	undone := t.images - t.finished
	p.images -= undone
	p.opened -= float64(undone) * t.imageBytes()
}

func (t *Task) imageBytes() float64 { return float64(t.Size) / float64(max(t.images, 1)) }

func (p *progress) expected() int {
	if p.images == 0 || p.opened < 1 {
		return p.images
	}
	return p.images + int(math.Ceil(p.unopened*float64(p.images)/p.opened))
}

// line is, for example, "files 3/20, slices 57/~320, 2m10s left".
func (p *progress) line(now time.Time) string {
	text := fmt.Sprintf("files %d/%d", p.filesDone, p.files)
	if p.images > 0 {
		about := ""
		if p.unopened > 0 {
			about = "~"
		}
		text += fmt.Sprintf(", slices %d/%s%d", p.imagesDone, about, p.expected())
	}
	if p.worked > 0 && p.filesDone < p.files {
		left := float64(now.Sub(p.start)) * max(p.unopened+p.opened-p.worked, 0) / p.worked
		text += fmt.Sprintf(", %v left", time.Duration(left).Round(time.Second))
	}
	return text
}
