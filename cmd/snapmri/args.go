package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's flags ahead of its inputs, because cli takes everything after the
// first input for an input. Whatever follows "--" stays an input.
func flagsFirst(app *cli.App, args []string) ([]string, error) {
	if len(args) < 3 || app.Command(args[1]) == nil {
		return args, nil
	}
	command := app.Command(args[1])
	ordered := slices.Clone(args[:2])
	var inputs []string
	for i := 2; i < len(args); i++ {
		arg := args[i]
		switch name := strings.TrimLeft(arg, "-"); {
		case arg == "--":
			inputs, i = append(inputs, args[i+1:]...), len(args)
		case arg == "-" || name == arg:
			inputs = append(inputs, arg)
		case name == "h" || name == "help":
			return append(ordered[:2], "--help"), nil
		case !takesValue(command, name):
			ordered = append(ordered, arg)
		case i+1 == len(args) || isFlag(command, args[i+1]):
			return nil, usagef("%s needs a value", arg)
		default:
			i++
			ordered = append(ordered, arg, args[i])
		}
	}
	return slices.Concat(ordered, []string{"--"}, inputs), nil
}

// isFlag spots a flag where a value should be, as after --out $UNSET.
func isFlag(command *cli.Command, arg string) bool {
	name, dashed := strings.CutPrefix(arg, "--")
	name, _, _ = strings.Cut(name, "=")
	return dashed && slices.ContainsFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(f cli.Flag) bool {
		described, ok := f.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(f.Names(), name)
	})
}
