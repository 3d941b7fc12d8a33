package reader

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// childArgument is the only argument of a child.
const childArgument = "--internal-hdf5-reader"

// served tells that Serve was called, without which a child would run the whole program again.
var served bool

// Serve answers requests and then exits if this process is a child. Otherwise it returns at once.
func Serve() {
	served = true
	if len(os.Args) != 2 || os.Args[1] != childArgument {
		return
	}
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM) // the parent decides what these mean
	work := make(chan func() (any, error))
	go listen(work)
	encoder := gob.NewEncoder(os.Stdout)
	for do := range work {
		capMemory()
		out, failure := guarded(do)
		err := encoder.Encode(answerFor(failure))
		if err == nil && failure == nil {
			err = encoder.Encode(out)
			if t, ok := out.(trailer); ok && err == nil {
				err = t.send(os.Stdout)
			}
		}
		if err != nil {
			os.Exit(1)
		}
	}
}

// listen decodes requests. It keeps reading while one runs, so the child ends with its parent even
// when libhdf5 hangs.
func listen(work chan<- func() (any, error)) {
	decoder := gob.NewDecoder(os.Stdin)
	for {
		var q question
		if decoder.Decode(&q) != nil {
			os.Exit(0)
		}
		do, err := handlers[q.Name](q.Path, decoder)
		if err != nil {
			os.Exit(1)
		}
		work <- do
	}
}

// guarded turns a panic into an error that says what happened.
func guarded(do func() (any, error)) (out any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error while reading (%v); please report it", cause)
		}
	}()
	return do()
}

// spareMemory is what a request may allocate besides the k-space of the open scan. A damaged
// length field can make libhdf5 ask for, and fill, 16 GB.
const spareMemory = 1 << 30

// capMemory limits how far the address space may grow from here.
func capMemory() {
	var pages uint64
	var limit syscall.Rlimit
	usage, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(usage), &pages); err != nil || syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil {
		return
	}
	limit.Cur = min(limit.Max, pages*uint64(os.Getpagesize())+spareMemory+scanMemory())
	_ = syscall.Setrlimit(syscall.RLIMIT_AS, &limit) // lowering a soft limit cannot fail
}
