package sweep

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"snapmri/sense"
)

// columns lists the fields of a row.
func columns() []string {
	all := figures()
	return slices.Concat([]string{"file", "acquisition", "method", "accel", trueAccel, "mask", "draws"}, all[:3],
		[]string{"snr", "steps", "slices", "flagged", "seen"}, all[3:])
}

// rows writes the same rows as CSV and as a JSON array, one at a time.
type rows struct {
	csv     *csv.Writer
	json    *bufio.Writer
	columns []string
	count   int
}

// newRows starts both files. Their errors last until close.
func newRows(csvFile, jsonFile io.Writer) *rows {
	w := &rows{csv: csv.NewWriter(csvFile), json: bufio.NewWriter(jsonFile), columns: columns()}
	_ = w.csv.Write(w.columns)
	_ = w.json.WriteByte('[')
	return w
}

// add writes the rows of one file.
func (w *rows) add(name string, r *record, seen bool) {
	for k, c := range r.Settings.cells() {
		if len(r.Figures[k]) == 0 {
			continue
		}
		fields := map[string]any{"file": name, "acquisition": r.Acquisition, "method": c.name, "accel": c.accel,
			"mask": cmp.Or(c.mask, sense.DefaultMask(r.Acquisition)), "draws": c.draws, "slices": r.Images, "flagged": len(r.Flagged), "seen": seen}
		if c.noisy {
			fields["snr"] = c.snr
		}
		if c.draws > 0 {
			fields["steps"] = r.Settings.Steps
		}
		for name, value := range r.Figures[k] {
			fields[name] = json.Number(strconv.FormatFloat(value, 'g', 8, 64))
		}
		w.write(fields)
	}
}

func (w *rows) write(fields map[string]any) {
	var cells, members []string
	for _, name := range w.columns {
		text, _ := json.Marshal(fields[name]) // Every field has a JSON form.
		members = append(members, fmt.Sprintf("%q:%s", name, text))
		switch value := fields[name].(type) {
		case nil:
			cells = append(cells, "")
		case string:
			cells = append(cells, inert(value))
		default:
			cells = append(cells, string(text))
		}
	}
	_ = w.csv.Write(cells)
	if w.count++; w.count > 1 {
		_ = w.json.WriteByte(',')
	}
	_, _ = fmt.Fprintf(w.json, "\n{%s}", strings.Join(members, ","))
}

func (w *rows) close() error {
	w.csv.Flush()
	_, _ = w.json.WriteString("\n]\n")
	return errors.Join(w.csv.Error(), w.json.Flush())
}

// inert puts an apostrophe before whatever a spreadsheet would take for a formula: at the start of the
// text, and after each character at which some locales' spreadsheets start a new cell.
func inert(text string) string {
	var b strings.Builder
	fresh := true
	for _, r := range text {
		if fresh && strings.ContainsRune("=+-@", r) {
			b.WriteByte('\'')
		}
		b.WriteRune(r)
		fresh = strings.ContainsRune(";\t\r\n", r) || fresh && (r == ' ' || r == '"')
	}
	return b.String()
}
