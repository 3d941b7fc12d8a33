// Runs the threads of a block as fibers. One warp runs as far as it can before the next one starts,
// and the order alternates, so a missing barrier gives a wrong result.
#include <stdio.h>
#include <stdlib.h>

#include "host.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;
void* dynamicShared;

// Saves the System V x86-64 callee's registers and the stack pointer, and resumes another stack.
extern "C" void switchStack(void** save, void* resume);
asm(".pushsection .text; .globl switchStack; .hidden switchStack; switchStack:"
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
    "mov %rsp, (%rdi); mov %rsi, %rsp;"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret; .popsection");

namespace {

enum State { atWarp, atBlock, finished };

struct Fiber {
  alignas(16) void* stack[8192 + 8];  // not a power of two, which would crowd the cache's sets
  void* top;
  State state;
} fibers[1024];

void* scheduler;
const HostKernel* kernel;
const void* arguments;
Offer offers[2][32];  // lanes write one half while others still read the other
int half;

void suspend(State state) {
  Fiber& f = fibers[threadIdx.x];
  f.state = state;
  switchStack(&f.top, scheduler);
}

void start() {
  kernel->run(arguments);
  suspend(finished);
}

// Runs a warp up to the block's next barrier, and reports whether it has more to do.
bool runWarp(unsigned first) {
  for (;;) {
    int count[3] = {};
    half ^= 1;
    memset(offers[half], 0xff, sizeof offers[half]);
    for (threadIdx.x = first; threadIdx.x < min(first + 32, blockDim.x); threadIdx.x++) {
      Fiber& f = fibers[threadIdx.x];
      if (f.state != finished) switchStack(&scheduler, f.top);
      count[f.state]++;
    }
    if (!count[atWarp]) return count[atBlock];
    if (count[atBlock]) fputs("a warp is split between a barrier and an exchange\n", stderr), abort();
  }
}

const Offer* exchangeRows(const void* row) {
  if ((uintptr_t)row % 16) fputs("a tile's row is not aligned\n", stderr), abort();
  return exchange({.row = (const uint16_t*)row});
}

}  // namespace

void runBlock(const HostKernel& k, const void* args) {
  kernel = &k, arguments = args;
  for (unsigned i = 0; i < blockDim.x; i++) {
    void** entry = fibers[i].stack + 8192;
    *entry = (void*)start;
    fibers[i].top = entry - 6, fibers[i].state = atBlock;
  }
  const unsigned warps = (blockDim.x + 31) / 32;
  for (bool more = true; more;) {
    more = false;
    for (unsigned w = 0; w < warps; w++) more |= runWarp(32 * (blockIdx.x % 2 ? warps - 1 - w : w));
  }
}

void __syncthreads() { suspend(atBlock); }

const Offer* exchange(const Offer& mine) {
  Offer* all = offers[half];
  all[threadIdx.x % 32] = mine;
  suspend(atWarp);
  return all;
}

// The layouts below are those of ldmatrix and mma.m16n8k16 in NVIDIA's PTX manual.

void loadTiles(uint32_t (&r)[4], const void* row) {
  const Offer* lanes = exchangeRows(row);
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (int m = 0; m < 4; m++) memcpy(&r[m], lanes[8 * m + g].row + 2 * t, 4);
}

void loadTilesTransposed(uint32_t (&r)[4], const void* row) {
  const Offer* lanes = exchangeRows(row);
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (int m = 0; m < 4; m++) r[m] = lanes[8 * m + 2 * t].row[g] | (uint32_t)lanes[8 * m + 2 * t + 1].row[g] << 16;
}

void tileProduct(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  const Offer* lanes = exchange({{a[0], a[1], a[2], a[3], b0, b1}});
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (int i = 0; i < 4; i++) {
    const Offer *row = lanes + 4 * g, *column = lanes + 4 * (2 * t + i % 2);
    float sum = 0;
    for (int pair = 0; pair < 8; pair++) {
      const uint32_t x = row[pair % 4].words[i / 2 + pair / 4 * 2], w = column[pair % 4].words[4 + pair / 4];
      sum += __uint_as_float(x << 16) * __uint_as_float(w << 16) +
             __uint_as_float(x & 0xffff0000) * __uint_as_float(w & 0xffff0000);
    }
    c[i] += sum;
  }
}
