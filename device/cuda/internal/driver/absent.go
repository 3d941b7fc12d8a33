//go:build !cuda

package driver

// Built reports whether the program was built with the cuda tag.
const Built = false
