// Command cost runs a command quietly and prints its seconds and its processor seconds, parted by a bar.
// Unlike a shell's time, it also counts any process that outlives the command.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: cost COMMAND...")
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		log.Fatal(err)
	}
	command, start := exec.Command(os.Args[1], os.Args[2:]...), time.Now()
	command.Stderr = os.Stderr
	if command.Run() != nil {
		os.Exit(1)
	}
	seconds := time.Since(start).Seconds()
	for err := error(nil); err == nil || err == unix.EINTR; {
		_, err = unix.Wait4(-1, nil, 0, nil)
	}
	var usage unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_CHILDREN, &usage); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%g|%g\n", seconds, time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds())
}
