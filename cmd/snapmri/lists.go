package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
)

// maxList bounds a list flag, whose entries multiply the work.
const maxList = 32

// listOf returns the distinct entries of a flag's list in ascending order, or nil for a flag with no value.
func listOf[T cmp.Ordered](c *cli.Context, name string, parse func(string) (T, error)) (list []T, err error) {
	if c.String(name) == "" && !c.IsSet(name) {
		return nil, nil
	}
	for text := range strings.SplitSeq(c.String(name), ",") {
		value, err := parse(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		list = append(list, value)
	}
	if slices.Sort(list); len(list) > maxList {
		return nil, usagef("--%s takes at most %d values", name, maxList)
	}
	return slices.Compact(list), nil
}

// accelsFlag is --accel for the commands that take a list.
func accelsFlag() cli.Flag {
	return &cli.StringFlag{Name: "accel", Value: "4,8", Usage: "undersample by each factor in `LIST`"}
}

func parseAccel(text string) (float64, error) {
	accel, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, usagef("--accel takes numbers, such as 4,8, not %q", text)
	}
	return accel, checkAccel(accel)
}
