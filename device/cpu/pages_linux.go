package cpu

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks the kernel to back a large buffer with 2 MiB pages, which take far fewer faults
// to touch. The range is rounded outwards, since neighbours in the heap share those pages.
func preferHugePages(v []float32) {
	const page = 2 << 20
	if size := uintptr(4 * len(v)); size >= page/8 {
		start := uintptr(unsafe.Pointer(&v[0]))
		from, to := start&^(page-1), (start+size+page-1)&^(page-1)
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE) // only advice
	}
}
