// Package pages allocates large arrays that are quick to touch for the first time.
package pages

import "unsafe"

// Make is make([]T, n). A large array asks for 2 MiB pages, which take far fewer faults.
func Make[T float32 | complex64](n int) []T {
	v := make([]T, n)
	if size := uintptr(n) * unsafe.Sizeof(v[0]); size >= hugePage/8 {
		// The range is rounded outwards, since neighbours in the heap share those pages.
		start := uintptr(unsafe.Pointer(&v[0]))
		preferHuge(start&^(hugePage-1), (start+size+hugePage-1)&^(hugePage-1))
	}
	return v
}

const hugePage = 2 << 20
