package main

import (
	"os"
	"runtime/debug"
)

// ballast counts towards the heap's size but is never touched, so it takes no memory. It keeps
// collections rare while the images are small.
var ballast []byte

// collectEarly lets garbage grow to a quarter of the live heap, where Go's default is all of it.
// The heap is a few large arrays without pointers, so a collection costs about a millisecond.
func collectEarly() {
	if os.Getenv("GOGC") == "" && ballast == nil {
		ballast = make([]byte, 128<<20)
		debug.SetGCPercent(25)
	}
}
