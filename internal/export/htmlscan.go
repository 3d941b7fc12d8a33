package export

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"snapmri/internal/picture"
	"snapmri/ismrmrd"
)

// viewerScan is what the viewer's scripts know as scan. Values are in percent of tissue intensity.
type viewerScan struct {
	// Text fills elements, by their id.
	Text  map[string]string `json:"text"`
	Notes []string          `json:"notes"`
	Heat  [256][3]uint8     `json:"heat"`
	Top   float64           `json:"top"`
	Draws int               `json:"draws"`
	// RegionFactor times the standard deviation of the draws is half a 90% interval for the truth.
	RegionFactor float64        `json:"regionFactor"`
	DrawFloor    float64        `json:"drawFloor"`
	Series       []viewerSeries `json:"series"`
}

type viewerSeries struct {
	Name string `json:"name"`
	// Tissue is in the result's units.
	Tissue float32         `json:"tissue"`
	White  float32         `json:"white"`
	Times  [][]viewerFrame `json:"times"`
}

type viewerFrame struct {
	Index   int             `json:"index"`
	Time    int             `json:"time"`
	Place   int             `json:"place"`
	Width   int             `json:"width"`
	Height  int             `json:"height"`
	DX      float64         `json:"dx"`
	DY      float64         `json:"dy"`
	Mean    float64         `json:"mean"`
	Label   string          `json:"label"`
	Remarks string          `json:"remarks"`
	Flag    string          `json:"flag"`
	Letters picture.Letters `json:"letters"`
}

func describeScan(v *volume, means []float64, draws int) viewerScan {
	scan := viewerScan{
		Text: map[string]string{
			"name": cmp.Or(v.info.Source, "Image and uncertainty"), "facts": viewerFacts(v, draws),
			"meaning": meaning, "caution": caution, "research": research, "scale-title": picture.ScaleTitle,
		},
		Notes: append([]string{}, v.info.Notes...),
		Top:   100 * picture.ScaleTop, Draws: draws, DrawFloor: drawFloor,
	}
	for i, c := range picture.Heat() {
		scan.Heat[i] = [3]uint8{c.R, c.G, c.B}
	}
	if n := float64(draws); draws > 0 {
		// The truth is one more draw, so this is Student's prediction interval.
		scan.RegionFactor = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.95) * math.Sqrt(1+1/n)
	}
	for _, s := range v.series {
		shown := viewerSeries{
			Name: strings.Join(s.words, ", "), Tissue: s.levels.Tissue, White: s.levels.White / s.levels.Tissue * 100,
			Times: make([][]viewerFrame, s.times),
		}
		for _, f := range s.frames {
			frame := viewerFrame{
				Index: f.index, Time: f.time, Place: f.place, Width: f.width, Height: f.height, DX: f.dx, DY: f.dy,
				Mean: means[f.index], Label: f.label(), Remarks: strings.Join(v.remarks(f), " · "), Letters: f.view.Letters(),
			}
			if f.Flagged {
				frame.Flag = flagged
			}
			shown.Times[f.time] = append(shown.Times[f.time], frame)
		}
		scan.Series = append(scan.Series, shown)
	}
	return scan
}

// viewerFacts leaves out all that an operator types, such as the protocol's name, which may name a patient.
func viewerFacts(v *volume, draws int) string {
	scanner := ""
	if h, err := ismrmrd.ParseHeader(v.info.Header); err == nil {
		scanner = strings.TrimSpace(h.System.Vendor + " " + h.System.Model)
	}
	flags, accel := v.summary()
	facts := []string{
		v.info.Acquisition, scanner,
		fmt.Sprintf("%d × %d", v.frames[0].width, v.frames[0].height), fmt.Sprintf("true acceleration ×%.1f", accel),
	}
	if draws < v.info.Draws {
		facts = append(facts, fmt.Sprintf("%d of %d draws shown", draws, v.info.Draws))
	}
	if flags > 0 {
		facts = append(facts, fmt.Sprintf("%d of %d images flagged", flags, len(v.frames)))
	}
	return strings.Join(slices.DeleteFunc(facts, func(s string) bool { return s == "" }), " · ")
}
