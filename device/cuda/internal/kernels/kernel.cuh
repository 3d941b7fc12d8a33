// What every kernel builds on. Outside nvcc, cudatest's host.h supplies the same things, with the
// few of CUDA's own names that the kernels use.
#pragma once
#include <stdint.h>

#ifndef __CUDACC__
#include "host.h"
#else

// KERNEL(name, Args, most threads[, fewest blocks per multiprocessor]) { ... } defines a kernel
// whose one argument is the struct a. A Go struct of the same layout fills it.
#define KERNEL(name, Args, ...) \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(const __grid_constant__ Args a)
#define DEVICE __device__ __forceinline__

// The block's dynamic shared memory.
template <class T> DEVICE T* sharedMemory() {
  extern __shared__ uint4 dynamicShared[];
  return reinterpret_cast<T*>(dynamicShared);
}

// Rounds two values to bfloat16.
DEVICE uint32_t packBF16(float low, float high) {
  uint32_t r;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(r) : "f"(high), "f"(low));
  return r;
}

// The warp loads four 8 x 8 matrices of 16-bit values from shared memory. Lane 8m + r names row r of
// matrix m, and lane 4r + c gets in word m the columns 2c and 2c + 1 of row r.
DEVICE void loadTiles(uint32_t (&r)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"((uint32_t)__cvta_generic_to_shared(row)));
}

// Like loadTiles, with each matrix transposed.
DEVICE void loadTilesTransposed(uint32_t (&r)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"((uint32_t)__cvta_generic_to_shared(row)));
}

// The warp adds the product of a 16 x 16 and a 16 x 8 bfloat16 matrix to c. Lane 4g + t holds pairs:
// a = A[g][2t], A[g+8][2t], A[g][2t+8], A[g+8][2t+8], each with its right neighbour;
// b = B[2t][g], B[2t+8][g], each with the one below; c = C[g][2t], C[g][2t+1], C[g+8][2t], C[g+8][2t+1].
DEVICE void tileProduct(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

#endif

constexpr uint32_t allLanes = 0xffffffff;

// Divisor divides numbers below 2^31 by multiplying. Go's newDivisor makes one.
struct Divisor {
  uint32_t d, magic, shift;
  DEVICE uint32_t div(uint32_t n) const { return (__umulhi(n, magic) + n) >> shift; }
  DEVICE uint32_t mod(uint32_t n) const { return n - div(n) * d; }
};

// The sum over the warp, in every lane.
DEVICE float warpSum(float v) {
#pragma unroll
  for (int step = 16; step; step /= 2) v += __shfl_xor_sync(allLanes, v, step);
  return v;
}
