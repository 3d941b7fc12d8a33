package sweep

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"snapmri/internal/metrics"
)

// Summary is what a sweep found over all its files, and the contents of summary.json.
type Summary struct {
	Version  string   `json:"version"`
	Settings Settings `json:"settings"`
	// Scored names the files in the means, Seen those of them that the model was trained or calibrated on,
	// and Flagged those with images whose data do not fit the model.
	Scored  []string `json:"scored"`
	Seen    []string `json:"seen,omitempty"`
	Flagged []string `json:"flagged,omitempty"`
	// Missing names the files that are still to be scored. While there are any, the report is partial.
	Missing []string  `json:"missing,omitempty"`
	Failed  []failure `json:"failed,omitempty"`
	// Refused lists the settings that did not suit a scored file. Their means are over the other files.
	Refused []failure `json:"refused,omitempty"`
	// Overall covers all files, and Acquisitions those of each acquisition, in order of name.
	Overall      *group   `json:"overall"`
	Acquisitions []*group `json:"acquisitions"`
}

type failure struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// group holds the means over some files.
type group struct {
	Acquisition string `json:"acquisition,omitempty"`
	Files       int    `json:"files"`
	// Rows has one entry for each cell.
	Rows []*means `json:"rows"`

	byCell map[cell]*means
	// best and worst are the files with the highest and lowest SSIM in the first trial.
	best, worst ranked
}

type ranked struct {
	file string
	ssim float64
}

// means holds the figures of one cell.
type means struct {
	cell
	figures map[string]*estimate
}

// files returns how many files the means are over.
func (m *means) files() int {
	if e := m.figures[trueAccel]; e != nil {
		return int(e.count)
	}
	return 0
}

// MarshalJSON names the cell as a row of sweep.json does. A mask of "" is fastMRI's for each file.
func (m *means) MarshalJSON() ([]byte, error) {
	fields := map[string]any{"method": m.name, "accel": m.accel, "mask": m.mask, "draws": m.draws}
	if m.noisy {
		fields["snr"] = m.snr
	}
	for name, e := range m.figures {
		figure := map[string]float64{"mean": e.value(), "files": e.count}
		if low, high, ok := e.interval(); ok {
			figure["low"], figure["high"] = low, high
		}
		fields[name] = figure
	}
	return json.Marshal(fields)
}

func newGroup(acquisition string, s Settings) *group {
	g := &group{Acquisition: acquisition, byCell: map[cell]*means{}, best: ranked{ssim: math.Inf(-1)}, worst: ranked{ssim: math.Inf(1)}}
	for _, c := range s.cells() {
		g.byCell[c] = &means{c, map[string]*estimate{}}
		g.Rows = append(g.Rows, g.byCell[c])
	}
	return g
}

func (s *Summary) add(name string, r *record, seen bool) {
	s.Scored = append(s.Scored, name)
	if seen {
		s.Seen = append(s.Seen, name)
	}
	if len(r.Flagged) > 0 {
		s.Flagged = append(s.Flagged, name)
	}
	for _, reason := range r.Refused {
		s.Refused = append(s.Refused, failure{name, reason})
	}
	acquisition := cmp.Or(r.Acquisition, "unknown")
	at, found := slices.BinarySearchFunc(s.Acquisitions, acquisition, func(g *group, name string) int { return cmp.Compare(g.Acquisition, name) })
	if !found {
		s.Acquisitions = slices.Insert(s.Acquisitions, at, newGroup(acquisition, s.Settings))
	}
	s.Overall.add(name, r)
	s.Acquisitions[at].add(name, r)
}

func (g *group) add(name string, r *record) {
	for k, row := range g.Rows {
		for figure, value := range r.Figures[k] {
			geometric := figure == metrics.PixelRatio || figure == metrics.RegionRatio
			if geometric && value <= 0 {
				continue
			}
			if row.figures[figure] == nil {
				row.figures[figure] = &estimate{geometric: geometric}
			}
			row.figures[figure].add(value)
		}
	}
	g.Files++
	ssim, scored := r.Figures[0][metrics.SSIM]
	if scored && ssim > g.best.ssim {
		g.best = ranked{name, ssim}
	}
	if scored && ssim < g.worst.ssim {
		g.worst = ranked{name, ssim}
	}
}

// find returns a figure of a cell, or nil.
func (g *group) find(c cell, figure string) *estimate { return g.byCell[c].figures[figure] }

// estimate is a mean over files, by Welford's method. That of a ratio is geometric.
type estimate struct {
	geometric            bool
	count, mean, squares float64
}

func (e *estimate) add(v float64) {
	if e.geometric {
		v = math.Log(v)
	}
	e.count++
	step := v - e.mean
	e.mean += step / e.count
	e.squares += step * (v - e.mean)
}

func (e *estimate) undo(v float64) float64 {
	if e.geometric {
		return min(math.Exp(v), math.MaxFloat64)
	}
	return v
}

func (e *estimate) value() float64 { return e.undo(e.mean) }

// interval returns Student's 95% confidence interval of the mean, which one file does not have.
func (e *estimate) interval() (low, high float64, ok bool) {
	if e.count < 2 {
		return e.value(), e.value(), false
	}
	half := metrics.HalfWidth(0.95, e.count-1) * math.Sqrt(e.squares/(e.count-1)/e.count)
	return e.undo(e.mean - half), e.undo(e.mean + half), true
}
