package main

import (
	"embed"
	"slices"
	"strings"
	"text/template"

	"github.com/urfave/cli/v2"
)

//go:generate sh -c "go run . manual markdown >../../docs/commands.md"

//go:embed manual/*.tmpl
var manualTemplates embed.FS

var manualFormats = []string{"man", "markdown", "bash", "zsh", "fish"}

// manualCommand writes the man page, docs/commands.md and the shells' completions from the commands themselves.
func manualCommand() *cli.Command {
	return &cli.Command{
		Name:        "manual",
		Usage:       "print the manual or a shell's completions",
		ArgsUsage:   strings.Join(manualFormats, "|"),
		Description: "Example:\n   snapmri manual bash > snapmri.bash",
		Hidden:      true,
		Action:      printManual,
	}
}

func printManual(c *cli.Context) error {
	if c.NArg() != 1 || !slices.Contains(manualFormats, c.Args().First()) {
		return usagef("manual needs one of %s", strings.Join(manualFormats, ", "))
	}
	pages, err := template.New("").Funcs(template.FuncMap{
		"roff":  strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n.", "\n\\&.", "\n'", "\n\\&'", "\n\n", "\n.PP\n").Replace,
		"cell":  strings.NewReplacer("|", `\|`).Replace,
		"fish":  strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace,
		"zsh":   strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`).Replace,
		"upper": func(s string) string { return strings.ToUpper(s[:1]) + s[1:] },
	}).ParseFS(manualTemplates, "manual/*.tmpl")
	if err != nil {
		return err
	}
	return pages.ExecuteTemplate(c.App.Writer, c.Args().First()+".tmpl", describeApp(c.App))
}

// manual is what the templates are given.
type manual struct {
	Usage, Release string
	Commands       []manualEntry
	Shared         []manualFlag // those that several commands describe alike
}

type manualEntry struct {
	Name, Usage, Args, Text string
	Examples                []string
	Flags                   []manualFlag
}

type manualFlag struct {
	Name, Short    string
	Value          string // the placeholder, empty for a switch
	Usage, Default string
	TakesFile      bool
}

func describeApp(app *cli.App) manual {
	m := manual{Usage: app.Usage, Release: release}
	uses := map[manualFlag]int{}
	for _, command := range commands() {
		if command.Hidden {
			continue
		}
		entry := manualEntry{Name: command.Name, Usage: command.Usage, Args: command.ArgsUsage}
		entry.Text, entry.Examples = splitDescription(command.Description)
		for _, f := range command.VisibleFlags() {
			described := describeFlag(f.(cli.DocGenerationFlag))
			entry.Flags = append(entry.Flags, described)
			if uses[described]++; uses[described] == 2 {
				m.Shared = append(m.Shared, described)
			}
		}
		m.Commands = append(m.Commands, entry)
	}
	return m
}

// Select returns those of flags that are shared, or those that are not.
func (m manual) Select(flags []manualFlag, shared bool) []manualFlag {
	return slices.DeleteFunc(slices.Clone(flags), func(f manualFlag) bool { return slices.Contains(m.Shared, f) != shared })
}

// splitDescription parts a command's text from the lines under its last heading, "Example:" or "Examples:".
func splitDescription(description string) (text string, examples []string) {
	at := strings.LastIndex(description, "Example")
	if at < 0 {
		return description, nil
	}
	for _, line := range strings.Split(description[at:], "\n")[1:] {
		examples = append(examples, strings.TrimSpace(line))
	}
	return strings.TrimSpace(description[:at]), examples
}

func describeFlag(f cli.DocGenerationFlag) manualFlag {
	d := manualFlag{Name: f.Names()[0], Usage: strings.ReplaceAll(f.GetUsage(), "`", "")}
	if len(f.Names()) > 1 {
		d.Short = f.Names()[1]
	}
	if f.TakesValue() {
		d.Value, d.Default = "VALUE", strings.Trim(f.GetDefaultText(), `"`)
		if parts := strings.Split(f.GetUsage(), "`"); len(parts) > 2 {
			d.Value = parts[1]
		}
	}
	if s, ok := f.(*cli.StringFlag); ok {
		d.TakesFile = s.TakesFile
	}
	return d
}
