package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"snapmri/internal/batch"
)

// facts are a description that prints as a table or, with --json, as one JSON object.
type facts []fact

// fact is a value for programs, unless it is nil, and lines for people.
type fact struct {
	label string
	value any
	lines []string
}

// add shows a value as it is, and a list of strings one to a line.
func (f *facts) add(label string, value any) {
	lines, ok := value.([]string)
	if !ok {
		lines = []string{fmt.Sprint(value)}
	}
	*f = append(*f, fact{label, value, lines})
}

// addText shows people other words than the value.
func (f *facts) addText(label string, value any, format string, args ...any) {
	*f = append(*f, fact{label, value, []string{fmt.Sprintf(format, args...)}})
}

// addData adds a value for programs only.
func (f *facts) addData(label string, value any) { *f = append(*f, fact{label: label, value: value}) }

func (f facts) print(c *cli.Context) error {
	object, table := map[string]any{}, new(strings.Builder)
	for _, fact := range f {
		if fact.value != nil {
			object[fact.label] = fact.value
		}
		label := strings.ReplaceAll(fact.label, "_", " ")
		for _, line := range fact.lines {
			fmt.Fprintln(table, strings.TrimRight(fmt.Sprintf("%-13s%s", label, batch.Printable(line)), " "))
			label = ""
		}
	}
	if c.Bool("json") {
		return json.NewEncoder(c.App.Writer).Encode(object)
	}
	_, err := fmt.Fprint(c.App.Writer, table)
	return err
}
