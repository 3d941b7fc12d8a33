// The entry points of libcuda that package cuda calls. Work is done at once, and a launch is refused
// where the real driver would refuse it. New memory holds NaN and ends at a page that faults.
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

#include <chrono>
#include <map>
#include <mutex>

#include "host.h"

namespace {

enum Result { success = 0, invalidValue = 1, outOfMemory = 2, invalidContext = 201, notFound = 500 };
constexpr size_t page = 4096, capacity = size_t(1) << 30, defaultShared = 48 << 10, mostShared = 227 << 10;

std::mutex mutex;
thread_local void* context;
std::map<void*, size_t> allocations;
size_t allocated;
std::map<const HostKernel*, size_t> sharedLimits;

size_t wholePages(size_t bytes) { return (bytes + page - 1) / page * page; }

char* mapGuarded(size_t bytes) {
  const size_t size = wholePages(bytes);
  char* p = (char*)mmap(nullptr, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(p + size, page, PROT_NONE);
  return p + size - bytes;
}

Result inContext() { return context ? success : invalidContext; }

Result allocate(void** p, size_t bytes) {
  std::lock_guard lock(mutex);
  if (!context) return invalidContext;
  if (allocated + bytes > capacity) return outOfMemory;
  *p = mapGuarded(bytes);
  allocated += allocations[*p] = bytes;
  return success;
}

Result release(void* p) {
  std::lock_guard lock(mutex);
  const auto found = allocations.extract(p);
  if (!found) return invalidValue;
  munmap((void*)((uintptr_t)p / page * page), wholePages(found.mapped()) + page);
  allocated -= found.mapped();
  return inContext();
}

}  // namespace

extern "C" {

Result cuInit(unsigned) { return success; }
Result cuDeviceGetCount(int* count) { return *count = 1, success; }
Result cuDeviceGet(int* device, int index) { return *device = 0, index ? invalidValue : success; }
Result cuDeviceGetName(char* name, int size, int) { return snprintf(name, size, "host stand-in"), success; }

Result cuDeviceGetAttribute(int* value, int attribute, int) {
  switch (attribute) {
    case 16: return *value = 2, success;  // multiprocessors
    case 75: return *value = 9, success;  // compute capability
    case 97: return *value = mostShared, success;
  }
  return invalidValue;
}

Result cuDevicePrimaryCtxRetain(void** ctx, int) { return *ctx = &mutex, success; }
Result cuCtxSetCurrent(void* ctx) { return context = ctx, success; }
Result cuStreamCreate(void** stream, unsigned) { return *stream = &mutex, inContext(); }
Result cuStreamSynchronize(void*) { return inContext(); }
Result cuStreamDestroy_v2(void*) { return inContext(); }

using Event = std::chrono::steady_clock::time_point;
Result cuEventCreate(Event** e, unsigned) { return *e = new Event, inContext(); }
Result cuEventRecord(Event* e, void*) { return *e = std::chrono::steady_clock::now(), inContext(); }
Result cuEventQuery(Event*) { return inContext(); }
Result cuEventSynchronize(Event*) { return inContext(); }
Result cuEventDestroy_v2(Event* e) { return delete e, inContext(); }
Result cuEventElapsedTime(float* ms, Event* from, Event* to) {
  return *ms = std::chrono::duration<float, std::milli>(*to - *from).count(), inContext();
}

Result cuMemAlloc_v2(void** p, size_t bytes) {
  const Result r = allocate(p, bytes);
  if (r == success) memset(*p, 0xff, bytes);
  return r;
}
Result cuMemFree_v2(void* p) { return release(p); }
Result cuMemAllocHost_v2(void** p, size_t bytes) { return allocate(p, bytes); }
Result cuMemFreeHost(void* p) { return release(p); }
Result cuMemcpyHtoDAsync_v2(void* dst, void* src, size_t bytes, void*) { return memcpy(dst, src, bytes), inContext(); }
Result cuMemcpyDtoHAsync_v2(void* dst, void* src, size_t bytes, void*) { return memcpy(dst, src, bytes), inContext(); }

// Every module is this library, which the kernels' sources are compiled into.
Result cuModuleLoadData(void** module, const char*) {
  Dl_info self;
  dladdr(&mutex, &self);
  return *module = dlopen(self.dli_fname, RTLD_NOW), inContext();
}

Result cuModuleGetFunction(void** kernel, void* module, const char* name) {
  return (*kernel = dlsym(module, name)) ? inContext() : notFound;
}

Result cuFuncSetAttribute(const HostKernel* kernel, int attribute, int value) {
  std::lock_guard lock(mutex);
  if (attribute != 8 || size_t(value) > mostShared) return invalidValue;  // the most dynamic shared memory
  return sharedLimits[kernel] = value, inContext();
}

Result cuLaunchKernel(const HostKernel* kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                      unsigned bz, unsigned shared, void*, void**, void** extra) {
  std::lock_guard lock(mutex);
  if (!gx || !gy || !gz || gy > 65535 || gz > 65535 || !bx || bx > kernel->maxThreads || by * bz != 1 ||
      shared > sharedLimits.emplace(kernel, defaultShared).first->second || *(size_t*)extra[3] != kernel->argBytes)
    return invalidValue;
  static char* const sharedEnd = mapGuarded(mostShared) + mostShared;
  dynamicShared = sharedEnd - (shared + 15) / 16 * 16;
  gridDim = {gx, gy, gz}, blockDim = {bx, 1, 1};
  for (blockIdx.z = 0; blockIdx.z < gz; blockIdx.z++)
    for (blockIdx.y = 0; blockIdx.y < gy; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < gx; blockIdx.x++) {
        memset(dynamicShared, 0xff, shared);
        runBlock(*kernel, extra[1]);
      }
  return inContext();
}
}
