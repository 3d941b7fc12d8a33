//go:build !amd64

package lanes

func generated() []*Kernels { return nil }
