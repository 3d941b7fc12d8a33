// The host's version of kernel.cuh, and of the parts of CUDA C++ that the kernels use.
// Each GPU thread is a fiber, which runs until it must wait for its warp or its block.
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct HostKernel {
  void (*run)(const void* args);
  size_t argBytes;
  unsigned maxThreads;
};

#define FIRST_OF(first, ...) first
#define KERNEL(name, Args, ...)                                                        \
  static void name##Body(const Args& a);                                               \
  extern "C" const HostKernel name = {[](const void* p) { name##Body(*(const Args*)p); }, \
                                      sizeof(Args), FIRST_OF(__VA_ARGS__, 0)};         \
  static void name##Body(const Args& a)
#define DEVICE inline
#define __shared__ static
#define __align__(n) __attribute__((aligned(n)))

struct dim3 { unsigned x, y, z; };
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };
struct alignas(8) uint2 { uint32_t x, y; };
struct alignas(16) uint4 { uint32_t x, y, z, w; };
inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline uint2 make_uint2(uint32_t x, uint32_t y) { return {x, y}; }
inline uint4 make_uint4(uint32_t x, uint32_t y, uint32_t z, uint32_t w) { return {x, y, z, w}; }

extern dim3 threadIdx, blockIdx, blockDim, gridDim;
extern void* dynamicShared;

// Runs one block of a kernel, at blockIdx.
void runBlock(const HostKernel& kernel, const void* args);
void __syncthreads();

// What one lane shows to its warp.
union Offer {
  uint32_t words[6];
  const uint16_t* row;
};

// Waits for the warp and returns the offers of its 32 lanes, which last until the next wait.
const Offer* exchange(const Offer& mine);

template <class T> T* sharedMemory() { return (T*)dynamicShared; }
template <class T> T __ldg(const T* p) { return *p; }
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
inline uint32_t __umulhi(uint32_t a, uint32_t b) { return (uint64_t)a * b >> 32; }
inline uint32_t __float_as_uint(float v) { return __builtin_bit_cast(uint32_t, v); }
inline float __uint_as_float(uint32_t v) { return __builtin_bit_cast(float, v); }
inline void sincospif(float x, float* s, float* c) { *s = sin(M_PI * x), *c = cos(M_PI * x); }
inline void __syncwarp(uint32_t = 0) { exchange({}); }

template <class T> T __shfl_sync(uint32_t, T v, int lane) {
  static_assert(sizeof v == 4);
  return __builtin_bit_cast(T, exchange({{__builtin_bit_cast(uint32_t, v)}})[lane & 31].words[0]);
}
template <class T> T __shfl_xor_sync(uint32_t mask, T v, int bits) { return __shfl_sync(mask, v, threadIdx.x ^ bits); }

inline uint32_t packBF16(float low, float high) {
  auto round = [](float v) {
    const uint32_t u = __float_as_uint(v);
    return v != v ? 0x7fff : (u + 0x7fff + (u >> 16 & 1)) >> 16;
  };
  return round(low) | round(high) << 16;
}

void loadTiles(uint32_t (&r)[4], const void* row);
void loadTilesTransposed(uint32_t (&r)[4], const void* row);
void tileProduct(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1);
