//go:build cuda

package driver

/*
#cgo LDFLAGS: -L${SRCDIR} -Wl,--as-needed -ldl
#cgo CFLAGS: -I/usr/local/cuda/include
#include <cuda.h>
#include <stdlib.h>

int loadDriver(const char* path);

// It holds no pointers, so cgo has nothing to check.
typedef struct {
	uintptr_t context, stream, function;
	unsigned x, y, z, threads, shared;
	size_t size;
	uint64_t args[512];
} Launch;

static CUresult launch(Launch* l) {
	void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, l->args, CU_LAUNCH_PARAM_BUFFER_SIZE, &l->size, CU_LAUNCH_PARAM_END};
	return cuCtxSetCurrent((CUcontext)l->context) ?:
		cuLaunchKernel((CUfunction)l->function, l->x, l->y, l->z, l->threads, 1, 1, l->shared, (CUstream)l->stream, NULL, extra);
}

static CUresult allowShared(uintptr_t function, int bytes) {
	return cuFuncSetAttribute((CUfunction)function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
}
*/
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	"gorgonia.org/cu"
)

// Built reports whether the program was built with the cuda tag.
const Built = true

// Load opens and starts the driver, once. Until it succeeds, every call of package cu fails.
var Load = sync.OnceValue(func() error {
	path := C.CString(Library)
	defer C.free(unsafe.Pointer(path))
	code := C.loadDriver(path)
	if code < 0 {
		return fmt.Errorf("no NVIDIA driver is installed (%s cannot be loaded)", Library)
	}
	if err := result(C.CUresult(code)); err != nil {
		return fmt.Errorf("the NVIDIA driver found no usable GPU (%w); see what nvidia-smi says", err)
	}
	return nil
})

// result returns code as one of cu's errors, whose type is not exported.
func result(code C.CUresult) error {
	if code == C.CUDA_SUCCESS {
		return nil
	}
	return like(cu.Success, int(code))
}

func like[T ~int](_ T, code int) T { return T(code) }

// handle returns the driver's handle, which is the only field of these types.
func handle[T cu.CUContext | cu.Stream | cu.Function](v T) C.uintptr_t {
	return *(*C.uintptr_t)(unsafe.Pointer(&v))
}

// AllocPinned returns page-locked host memory, which cu.MemFreeHost releases.
func AllocPinned(floats int) ([]float32, error) {
	var p unsafe.Pointer
	if err := result(C.cuMemAllocHost(&p, C.size_t(4*floats))); err != nil {
		return nil, err
	}
	return unsafe.Slice((*float32)(p), floats), nil
}

// AllowShared sets the most dynamic shared memory that a launch of f may ask for.
func AllowShared(f cu.Function, bytes int) error {
	return result(C.allowShared(handle(f), C.int(bytes)))
}

// Launcher queues kernels on a stream from any OS thread. Unlike cu.Function.Launch, it passes a struct
// of any size, and takes one call into C and no allocation.
type Launcher struct{ c C.Launch }

// NewLauncher returns a Launcher for a stream of a context.
func NewLauncher(context cu.CUContext, stream cu.Stream) *Launcher {
	return &Launcher{C.Launch{context: handle(context), stream: handle(stream)}}
}

// SetArgs sets the argument of the next launch: a struct of at most 4 KiB with no Go pointers.
func SetArgs[A any](l *Launcher, args A) {
	l.c.size = C.size_t(unsafe.Sizeof(args))
	_ = l.c.args[(l.c.size-1)/8]
	*(*A)(unsafe.Pointer(&l.c.args)) = args
}

// Launch queues f on x by y by z blocks, each with the given threads and bytes of dynamic shared memory.
func (l *Launcher) Launch(f cu.Function, x, y, z, threads, shared int) error {
	c := &l.c
	c.function, c.threads, c.shared = handle(f), C.uint(threads), C.uint(shared)
	c.x, c.y, c.z = C.uint(x), C.uint(y), C.uint(z)
	return result(C.launch(c))
}
