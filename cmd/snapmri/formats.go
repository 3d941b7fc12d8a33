package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"snapmri/internal/export"
)

// formatFlag is --format, which takes a list from choices.
func formatFlag(value string, choices []string) cli.Flag {
	return &cli.StringFlag{Name: "format", Value: value,
		Usage: "write the formats in `LIST`, from " + strings.Join(choices, ",")}
}

// formatList returns each format that --format names, once.
func formatList(c *cli.Context, choices []string) (formats []string, err error) {
	for format := range strings.SplitSeq(c.String("format"), ",") {
		format = strings.ToLower(strings.TrimSpace(format))
		if !slices.Contains(choices, format) {
			return nil, usagef("--format takes a list from %s, not %q", strings.Join(choices, ","), format)
		}
		if !slices.Contains(formats, format) {
			formats = append(formats, format)
		}
	}
	return formats, nil
}

// exportFlags are the flags of the commands that export.
func exportFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("flatten", "remove coil shading from exported images and maps"),
		&cli.StringFlag{Name: "like", TakesFile: true,
			Usage: "give DICOM the patient and study of `FILE`, a scanner image of the same exam"},
		switchFlag("parametric-map", "add to DICOM the uncertainty in its true values"),
	}
}

// exportOptions reads exportFlags.
func exportOptions(c *cli.Context) (o export.Options, err error) {
	o.Flatten, o.ParametricMap = c.Bool("flatten"), c.Bool("parametric-map")
	switch {
	case !c.IsSet("like"):
	case c.Bool("anonymize"):
		err = usagef("--like adds the patient that --anonymize removes; use one of them")
	default:
		o.Like, err = export.ReadExam(c.String("like"))
	}
	return o, err
}
