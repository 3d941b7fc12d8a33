package pages

import "golang.org/x/sys/unix"

func preferHuge(from, to uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE) // only advice
}
