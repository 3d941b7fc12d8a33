//go:build cuda

// The driver's functions, as jumps. They are hidden so that the real driver never binds to them.
// This file leaves out cuda.h, which renames many of them.
#include <dlfcn.h>
#include <stddef.h>

#ifndef __x86_64__
#error "the cuda build tag needs x86-64"
#endif

#define HIDDEN __attribute__((visibility("hidden")))

static int missing(void) { return 801; }  // CUDA_ERROR_NOT_SUPPORTED

#define SYMBOL(name)                                         \
  HIDDEN __attribute__((used)) void* name##_target = missing; \
  __asm__(".pushsection .text; .globl " #name "; .hidden " #name "; .type " #name ", @function;" \
          #name ": jmp *" #name "_target(%rip); .popsection");
#include "symbols.h"
#undef SYMBOL

HIDDEN int cuInit(unsigned flags) { return 0; }

// Binds the jumps and returns the result of the real cuInit, or -1 if the library cannot be opened.
int loadDriver(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  int (*init)(unsigned) = library ? dlsym(library, "cuInit") : NULL;
  if (!init) return -1;
#define SYMBOL(name) name##_target = dlsym(library, #name) ?: (void*)missing;
#include "symbols.h"
  return init(0);
}
