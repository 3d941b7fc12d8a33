// The gradient of a convolution's weights: for each tap, xᵀ dy on tensor cores, 16 pixels at a time.
//
// Each block sums a share of the patches for G x G groups, and gradientSum adds the shares in a fixed
// order. A share is a float4 per (input group, output group, tap or bias, tile product, lane).
#include "tile.cuh"

struct GradientArgs {
  Image x, dy;
  float4* shares;
  int relu, patches;
  Cells cells;  // the patches, of the smaller image
};

// The grid is (output groups / G, input groups / G, shares).
template <Kind K, int G, bool Whole> DEVICE void sumPatches(const GradientArgs& a) {
  constexpr bool strided = K == Down || K == Up;
  constexpr int rows = (strided ? 8 : 16) / G, halo = K == Same, scaleX = K == Down ? 2 : 1, scaleDy = K == Up ? 2 : 1;
  // With one pair of groups the four warps share out the rows; with four pairs each takes one.
  constexpr int warpRows = G == 1 ? rows / 4 : rows, slots = 2 * (taps<K> + 1);
  using X = Patch<scaleX * rows + 2 * halo, scaleX * 16 + 2 * halo, G, Whole>;
  using Dy = Patch<scaleDy * rows, scaleDy * 16, G, Whole>;
  constexpr int patchUnits = X::units + Dy::units, sumUnits = G == 1 ? slots * convThreads : 0;
  __shared__ uint4 shared[patchUnits > sumUnits ? patchUnits : sumUnits];
  uint4 *sharedX = shared, *sharedDy = shared + X::units;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int in = warp / 2 % G, out = warp % G, row = G == 1 ? warp * warpRows : 0;
  const int column = lane / 16 * 8 + lane % 8, half = lane / 8 % 2;

  X x;
  Dy dy;
  const auto fetch = [&](int patch) {
    int image, top, left;
    a.cells.locate(patch, image, top, left);
    x.fetch(a.x, image, top * rows * scaleX - halo, left * 16 * scaleX - halo, G * blockIdx.y);
    dy.fetch(a.dy, image, top * rows * scaleDy, left * 16 * scaleDy, G * blockIdx.x);
  };
  float sums[slots][4] = {};
  const auto add = [&](int tap, const uint32_t(&u)[4], const uint32_t(&v)[4]) {
    tileProduct(sums[2 * tap], u, v[0], v[2]), tileProduct(sums[2 * tap + 1], u, v[1], v[3]);
  };
  const uint32_t one = packBF16(1, 1), ones[4] = {one, one, one, one};

  // The next patch is on its way while this one is multiplied.
  fetch(blockIdx.z);
  for (int patch = blockIdx.z; patch < a.patches;) {
    x.store(sharedX, a.relu), dy.store(sharedDy, false);
    __syncthreads();
    if ((patch += gridDim.z) < a.patches) fetch(patch);
    uint32_t u[4], v[warpRows][4];
    if constexpr (K == Same) {
      // Each run of x meets three rows of dy.
#pragma unroll
      for (int y = 0; y < warpRows + 2; y++) {
        if (y < warpRows) {
          loadTilesTransposed(v[y], sharedDy + Dy::unit(row + y, column, out, half));
          add(taps<K>, ones, v[y]);
        }
#pragma unroll
        for (int k = 0; k < 3; k++) {
          loadTilesTransposed(u, sharedX + X::unit(row + y, column + k, in, half));
#pragma unroll
          for (int j = 0; j < 3; j++)
            if (y >= j && y - j < warpRows) add(3 * j + k, u, v[y - j]);
        }
      }
    } else {
#pragma unroll
      for (int y = 0; y < warpRows; y++) {
#pragma unroll
        for (int tap = 0; tap < taps<K>; tap++) {
          if (K == Down || !tap)
            loadTilesTransposed(u, sharedX + X::unit(scaleX * (row + y) + tap / 2, scaleX * column + tap % 2, in, half));
          if (K == Up || !tap) {
            loadTilesTransposed(v[y], sharedDy + Dy::unit(scaleDy * (row + y) + tap / 2, scaleDy * column + tap % 2, out, half));
            add(taps<K>, ones, v[y]);
          }
          add(tap, u, v[y]);
        }
      }
    }
    __syncthreads();
  }

  const int pair = (G * (blockIdx.z * gridDim.y + blockIdx.y) + in) * G * gridDim.x + G * blockIdx.x + out;
  float4 *share = a.shares + pair * slots * 32, *warpSums = reinterpret_cast<float4*>(shared);
  float4* to = G == 1 ? warpSums + warp * slots * 32 : share;
#pragma unroll
  for (int s = 0; s < slots; s++) to[32 * s + lane] = make_float4(sums[s][0], sums[s][1], sums[s][2], sums[s][3]);
  if (G > 1) return;
  __syncthreads();
#pragma unroll
  for (int i = threadIdx.x % convThreads; i < slots * 32; i += convThreads)
    share[i] = warpSums[i] + warpSums[i + slots * 32] + warpSums[i + slots * 64] + warpSums[i + slots * 96];
}

#define GRADIENTS(K)                                                                  \
  KERNEL(gradient##K##1, GradientArgs, convThreads, 2) { sumPatches<K, 1, true>(a); } \
  KERNEL(gradient##K##2, GradientArgs, convThreads, 2) { sumPatches<K, 2, true>(a); } \
  KERNEL(gradient##K##Ragged, GradientArgs, convThreads, 2) { sumPatches<K, 1, false>(a); }
GRADIENTS(Point)
GRADIENTS(Same)
GRADIENTS(Down)
GRADIENTS(Up)

struct GradientSumArgs {
  float* dst;
  const float4* shares;
  int count, in, out, taps;
  Cells cells;  // (input group, output group, tap or bias)
};

// A block adds up eight float4 of every share.
KERNEL(gradientSum, GradientSumArgs, 128) {
  __shared__ float4 partial[128];
  const float4* from = a.shares + blockIdx.x * 8 + threadIdx.x % 8;
  float4 sum = make_float4(0, 0, 0, 0);
  for (int first = threadIdx.x / 8; first < a.count; first += 8 * 16) {
    float4 v[8];
#pragma unroll
    for (int i = 0; i < 8; i++) v[i] = loadQuad(&from[(first + 16 * i) * gridDim.x * 8].x, a.count - first - 16 * i, true);
#pragma unroll
    for (int i = 0; i < 8; i++) sum = sum + v[i];
  }
  partial[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  float total = 0;
#pragma unroll
  for (int i = 0; i < 16; i++) total += reinterpret_cast<float*>(partial)[32 * i + threadIdx.x];

  const int at = blockIdx.x * 32 + threadIdx.x, word = at % 4, lane = at / 4 % 32, product = at / 128 % 2;
  int i, o, tap;
  a.cells.locate(at / 256, i, o, tap);
  i = 16 * i + lane / 4 + word / 2 * 8, o = 16 * o + 8 * product + lane % 4 * 2 + word % 2;
  if (o < a.out && i < (tap < a.taps ? a.in : 1)) a.dst[(tap * a.in + i) * a.out + o] = total;
}
