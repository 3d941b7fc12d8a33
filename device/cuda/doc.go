// Package cuda implements device.Device on NVIDIA GPUs of compute capability 8.0 and later.
//
// It is compiled in by the build tag cuda, which needs cuda.h. The driver is loaded on first use, so the
// program also runs where there is none. With SNAPMRI_CUDA_PROFILE set, a device prints the time that
// each kernel took when it is closed.
package cuda
