package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Garbage may grow to this many bytes or this share of the live heap, whichever is more.
const (
	garbageBytes   = 48 << 20
	garbagePercent = 15
)

// collectEarly keeps garbage small, where Go would let it double the heap. The heap is a few large
// arrays without pointers, so a collection costs about a millisecond. GOGC overrides it.
var collectEarly = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
})

// paceCollector sets the collector's pace, and runs again after the next collection.
func paceCollector(int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const smallest = 4 << 20 // Go's own least heap, which the percentage scales too.
	debug.SetGCPercent(max(garbagePercent, int(100*garbageBytes/max(live[0].Value.Uint64(), smallest))))
	runtime.AddCleanup(new(*int), paceCollector, 0)
}
