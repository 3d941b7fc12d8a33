package sweep

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"os"
	"slices"

	"snapmri/internal/batch"
)

//go:embed report.html
var pageSource string

// pagePictures is the most examples on the page. The others stay in the folder.
const pagePictures = 8

// page is what report.html shows.
type page struct {
	*Summary
	// Headline has the product's rows alone.
	Headline table
	// Groups begins with all files, and lists acquisitions if there are several.
	Groups   []section
	Plots    []plotSet
	Examples []pictured
}

type section struct {
	Name, Files    string
	Quality, Trust table
}

type plotSet struct {
	Name   string
	Charts []chart
}

type pictured struct {
	File, Why string
	PNG       []byte
}

type table struct {
	Columns []column
	Rows    []tableRow
}

type tableRow struct {
	// Trial and Actual are set in the first row of a trial.
	Trial, Actual, Method string
	Entries               []entry
}

// table shows the rows that keep accepts.
func (g *group) table(columns []column, keep func(method) bool) table {
	t := table{Columns: columns}
	for _, m := range g.Rows {
		row := tableRow{Method: m.method.String()}
		if m.name == snapmri {
			row.Trial, row.Actual = m.trial.String(), column{figure: trueAccel, format: "true x%.2f"}.of(m).Mean
			if m.files() < g.Files {
				row.Actual += fmt.Sprintf(" (%d of %s)", m.files(), count(g.Files, "file"))
			}
		}
		for _, c := range columns {
			row.Entries = append(row.Entries, c.of(m))
		}
		if keep(m.method) {
			t.Rows = append(t.Rows, row)
		}
	}
	return t
}

func (g *group) section(name string) section {
	return section{name, count(g.Files, "file"),
		g.table(qualityColumns, func(method) bool { return true }), g.table(trustColumns, func(m method) bool { return m.draws > 0 })}
}

func (j *Job) writePage(w io.Writer, s *Summary, charts [][]chart) error {
	p := page{Summary: s, Groups: []section{s.Overall.section("All files")},
		Headline: s.Overall.table(slices.Concat(qualityColumns[:3], trustColumns[:3]), func(m method) bool { return m.name == snapmri })}
	for k, protocol := range s.Settings.protocols() {
		p.Plots = append(p.Plots, plotSet{protocol.String(), charts[k]})
	}
	show := func(name, why string) {
		png, err := os.ReadFile(j.path(batch.Input{Name: name}, pictureFile))
		// The scores stand without a picture that somebody has deleted.
		if err == nil && len(p.Examples) < pagePictures && !slices.ContainsFunc(p.Examples, func(e pictured) bool { return e.File == name }) {
			p.Examples = append(p.Examples, pictured{name, why, png})
		}
	}
	at := " at " + s.Settings.trials()[0].String()
	show(s.Overall.best.file, "the highest SSIM of all files"+at)
	for _, g := range s.Acquisitions {
		if len(s.Acquisitions) > 1 {
			p.Groups = append(p.Groups, g.section(g.Acquisition))
		}
		show(g.worst.file, "the lowest SSIM of acquisition "+g.Acquisition+at)
	}
	if len(p.Examples) == 0 {
		show(s.Scored[0], "")
	}
	t, err := template.New("").Funcs(template.FuncMap{"count": count,
		"embed": func(kind string, data []byte) template.HTMLAttr {
			return template.HTMLAttr(`src="data:image/` + kind + ";base64," + base64.StdEncoding.EncodeToString(data) + `"`)
		}}).Parse(pageSource)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}
