package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestCoresAreSharedOutAmongSlices(t *testing.T) {
	for images, want := range map[int]string{1: "[5]", 2: "[2 3]", 5: "[1 1 1 1 1]", 100: "[1 1 1 1 1]"} {
		var threads []string
		for _, open := range cpuPlan(5).Devices(images) {
			d, err := open()
			must(t, err)
			words := strings.Fields(d.Name()) // It ends in "N threads)".
			threads = append(threads, words[len(words)-2])
			d.Close()
		}
		if got := fmt.Sprint(threads); got != want {
			t.Errorf("%d images get threads %s, want %s", images, got, want)
		}
	}
}
