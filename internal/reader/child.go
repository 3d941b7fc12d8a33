package reader

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"snapmri/ismrmrd"
)

// A request may compute for patience, and a second more for every slowestRead bytes that it may have
// to handle. A hung libhdf5 spins, whereas a slow disk only makes it wait, so it may wait longer.
var patience = 5 * time.Second

const slowestRead, waitFactor = 5e6, 24

// child is the parent's end of a child process. It serves one request at a time.
type child struct {
	process *exec.Cmd
	encoder *gob.Encoder
	decoder *gob.Decoder
	output  *bufio.Reader
	dead    bool
	// scanBytes is the size of what its open scan holds in memory.
	scanBytes int64
}

// idle holds the children that wait for work.
var idle = make(chan *child, 16)

// acquire returns an idle child, or else a new one.
func acquire() (*child, error) {
	for {
		select {
		case c := <-idle:
			if c.running() {
				return c, nil
			}
			c.stop()
		default:
			c, err := start()
			if err != nil {
				return nil, fmt.Errorf("cannot start a process to read it: %w", err)
			}
			return c, nil
		}
	}
}

// release hands a child back for other files.
func (c *child) release() {
	if c.scanBytes = 0; !c.dead {
		select {
		case idle <- c:
		default:
			c.stop()
		}
	}
}

// StopIdle ends the children that wait for work, and waits for them. Call it before the program exits,
// so that their processor time counts as its own and no zombie is left where nothing adopts orphans.
func StopIdle() {
	for {
		select {
		case c := <-idle:
			c.stop()
		default:
			return
		}
	}
}

func start() (*child, error) {
	if !served {
		return nil, errors.New("reader.Serve was not called")
	}
	process := exec.Command("/proc/self/exe", childArgument) // it stays valid if the program is upgraded meanwhile
	process.Args[0] = os.Args[0]
	process.Env = append(os.Environ(), "GOMAXPROCS=1", "GOGC=25", "MALLOC_ARENA_MAX=1")
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of Ctrl-C
	input, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if pipe, err := output.(*os.File).SyscallConn(); err == nil { // a larger pipe only saves context switches
		_ = pipe.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
	c := &child{process: process, encoder: gob.NewEncoder(input), output: bufio.NewReader(output)}
	c.decoder = gob.NewDecoder(c.output)
	return c, process.Start()
}

// running tells whether the process is still there: an idle one may have been killed.
func (c *child) running() bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, c.process.Process.Pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && info.Signo == 0
}

// computed returns the processor time that the child has used, as clock_getcpuclockid(3) names its clock.
func (c *child) computed() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^c.process.Process.Pid<<3|2), &used) // it stays zero for a child that has gone
	return time.Duration(used.Nano())
}

func (c *child) stop() {
	c.dead = true
	_ = c.process.Process.Kill()
	_ = c.process.Wait()
}

// call runs one request. A child that meets a bad file is stopped, because libhdf5 may be in any state.
func (c *child) call(ctx context.Context, name, path string, in, out any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	limit := patience + time.Duration(c.scanBytes/slowestRead)*time.Second
	if info, err := os.Stat(path); err == nil {
		limit += time.Duration(info.Size()/slowestRead) * time.Second
	}
	if directory, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = directory + "/" + path // not cleaned: ".." may follow a link
	}
	var reply answer
	done := make(chan error, 1)
	go func() { done <- c.exchange(question{name, path}, in, &reply, out) }()

	// Counting ticks leaves out the time for which the program was suspended.
	const ticks = 20
	ticker, before := time.NewTicker(limit/ticks), c.computed()
	defer ticker.Stop()
	for tick := 0; tick < waitFactor*ticks && c.computed()-before < limit && ctx.Err() == nil; tick++ {
		select {
		case err := <-done:
			if err == nil && reply.Error == "" {
				return nil
			}
			if err == nil {
				failure := childError{reply}
				if !errors.Is(failure, ismrmrd.ErrNotHDF5) && !errors.Is(failure, ismrmrd.ErrResult) && !errors.Is(failure, fs.ErrNotExist) {
					c.stop()
				}
				return failure
			}
			c.stop()
			return fmt.Errorf("reading it crashed the HDF5 library or ran out of memory (%v), so it is probably damaged; copy it again", c.process.ProcessState)
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	c.stop()
	<-done
	if err := ctx.Err(); err != nil {
		return err
	}
	return errors.New("reading it hung, so it is damaged or its disk does not answer; copy it again")
}

func (c *child) exchange(q question, in any, reply *answer, out any) error {
	if err := errors.Join(c.encoder.Encode(q), c.encoder.Encode(in)); err != nil {
		return err
	}
	if err := c.decoder.Decode(reply); err != nil || reply.Error != "" {
		return err
	}
	if err := c.decoder.Decode(out); err != nil {
		return err
	}
	if t, ok := out.(trailer); ok {
		return t.receive(c.output)
	}
	return nil
}
