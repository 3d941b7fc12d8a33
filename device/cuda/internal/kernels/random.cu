// The counter-based normals of device/random.go.
#include "kernel.cuh"

struct RandomArgs {
  float* dst;
  uint32_t key[2], first, size;  // size is the number of elements in an image
  uint32_t count;                // pairs in all
  Divisor pairs;                 // in an image
};

DEVICE uint2 threefry(const uint32_t (&key)[2], uint32_t a, uint32_t b) {
  const uint32_t k[3] = {key[0], key[1], 0x1BD11BDA ^ key[0] ^ key[1]};
  const int rotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  a += k[0], b += k[1];
#pragma unroll
  for (int group = 0; group < 5; group++) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int r = rotations[group % 2][i];
      a += b;
      b = (b << r | b >> (32 - r)) ^ a;
    }
    a += k[(group + 1) % 3], b += k[(group + 2) % 3] + group + 1;
  }
  return make_uint2(a, b);
}

KERNEL(randomNormals, RandomArgs, 256) {
  const uint32_t at = blockIdx.x * 256 + threadIdx.x;
  if (at >= a.count) return;
  const uint32_t n = a.pairs.div(at), i = at - n * a.pairs.d;
  const uint2 bits = threefry(a.key, i, a.first + n);
  const float radius = sqrtf(-2 * logf(((bits.x >> 9) + 0.5f) * 0x1p-23f));
  float sine, cosine;
  sincospif((bits.y >> 9) * 0x1p-22f, &sine, &cosine);
  float* dst = a.dst + n * a.size + 2 * i;
  dst[0] = radius * cosine;
  if (2 * i + 1 < a.size) dst[1] = radius * sine;
}
