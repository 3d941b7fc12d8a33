// Convolutions on tensor cores. A warp computes one group of output channels for a few runs of 16 pixels.
//
// A filter is a uint4 per (output group, input group, tap, lane), holding the lane's part of two tile
// products, and then the bias. Its columns are ordered so that lane 4g + t ends up with the output
// channels 4t to 4t + 3. Except in Same filters, so are its rows, and input needs no shared memory.
#include "tile.cuh"

struct PackJob {
  uint4* dst;
  const float* weights;
  int in, out;  // of the filter
  int taps, adjoint;
};

struct PackArgs {
  PackJob jobs[32];
};

KERNEL(pack, PackArgs, 256) {
  const PackJob& job = a.jobs[blockIdx.y];
  const int inGroups = (job.in + 15) / 16, outGroups = (job.out + 15) / 16, size = outGroups * inGroups * job.taps * 32;
  const int at = blockIdx.x * 256 + threadIdx.x;
  if (at < 16 * outGroups) {
    const bool biased = !job.adjoint && at < job.out;
    reinterpret_cast<float*>(job.dst + size)[at] = biased ? job.weights[job.taps * job.in * job.out + at] : 0;
  }
  if (at >= size) return;
  const bool same = job.taps == taps<Same>;
  const int g = at % 32 / 4, t = at % 4, tap = at / 32 % job.taps, groups = at / 32 / job.taps;
  const auto weight = [&](int i, int o) {
    if (i >= job.in || o >= job.out) return 0.f;
    if (job.adjoint) return job.weights[((same ? 8 - tap : tap) * job.out + o) * job.in + i];
    return job.weights[(tap * job.in + i) * job.out + o];
  };
  const auto pair = [&](int product, int half) {
    const int i = groups % inGroups * 16 + (same ? 2 * t + 8 * half : 4 * t + 2 * half);
    const int o = groups / inGroups * 16 + g / 2 * 4 + 2 * product + g % 2;
    return packBF16(weight(i, o), weight(i + 1, o));
  };
  job.dst[at] = make_uint4(pair(0, 0), pair(0, 1), pair(1, 0), pair(1, 1));
}

struct ConvArgs {
  Image dst, x;
  const uint4* filter;
  const float *bias, *gate, *mask, *add;  // each may be null
  int relu, inGroups, outGroups;
  Divisor imagePixels, gateImages, addPixels;
  Cells cells;    // Same: the blocks' patches. Others: the pixels of the smaller image
  Divisor tasks;  // Same: blocks per patch. Others: warps per 32 pixels
};

// Sums of 16 pixels by 16 channels.
struct Sums {
  float c[2][4] = {};
  DEVICE void add(const uint32_t (&x)[4], uint4 w) { tileProduct(c[0], x, w.x, w.y), tileProduct(c[1], x, w.z, w.w); }
  DEVICE float4 quad(int half) const { return make_float4(c[0][2 * half], c[0][2 * half + 1], c[1][2 * half], c[1][2 * half + 1]); }
};

// Applies the fused steps and stores. Lane 4g + t gives in pixels[2r + half] the place in dst of pixel
// g + 8 half of run r, or -1. Every load comes before any store, since add may be dst.
template <bool Whole, int Runs>
DEVICE void finish(const ConvArgs& a, const Sums (&sums)[Runs], const int (&pixels)[2 * Runs], int group) {
  const int channel = 16 * group + 4 * (threadIdx.x % 4), left = a.dst.c - channel;
  const auto load = [&](const float* from, int i, uint32_t pixel) {
    return loadQuad(from + (pixel * a.dst.c + channel), from && pixels[i] >= 0 ? left : 0, Whole);
  };
  const float4 bias = loadQuad(a.bias + channel, a.bias ? left : 0, true);
  float4 v[2 * Runs];
#pragma unroll
  for (int i = 0; i < 2 * Runs; i++) v[i] = sums[i / 2].quad(i % 2) + bias;
  if (a.gate) {
#pragma unroll
    for (int i = 0; i < 2 * Runs; i++) v[i] = v[i] * load(a.gate, i, a.gateImages.mod(a.imagePixels.div(pixels[i])));
  }
  float4 mask[2 * Runs], add[2 * Runs];
#pragma unroll
  for (int i = 0; i < 2 * Runs; i++) mask[i] = load(a.mask, i, pixels[i]), add[i] = load(a.add, i, a.addPixels.mod(pixels[i]));
#pragma unroll
  for (int i = 0; i < 2 * Runs; i++) {
    const float4 m = mask[i];
    if (a.mask) v[i] = make_float4(m.x > 0 ? v[i].x : 0, m.y > 0 ? v[i].y : 0, m.z > 0 ? v[i].z : 0, m.w > 0 ? v[i].w : 0);
    storeQuad(a.dst.at(pixels[i], channel), pixels[i] >= 0 ? left : 0, Whole, v[i] + add[i]);
  }
}

// A block computes G groups of 16 / G rows by 16 columns, and each warp one group of four rows.
template <int G, bool Whole> DEVICE void convolveSame(const ConvArgs& a) {
  using Input = Patch<16 / G + 2, 18, G, Whole>;
  __shared__ uint4 shared[Input::units];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, row = warp / G * 4;
  const int cell = a.tasks.div(blockIdx.x), group = (blockIdx.x - cell * a.tasks.d) * G + warp % G;
  int image, top, left;
  a.cells.locate(cell, image, top, left);
  top *= 16 / G, left *= 16;

  Sums sums[4];
  for (int first = 0; first < a.inGroups; first += G) {
    Input input;
    input.fetch(a.x, image, top - 1, left - 1, first);
    if (first) __syncthreads();
    input.store(shared, a.relu);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < G; k++) {
      if (first + k >= a.inGroups || group >= a.outGroups) break;
      uint4 w[9];
#pragma unroll
      for (int tap = 0; tap < 9; tap++) w[tap] = __ldg(a.filter + ((group * a.inGroups + first + k) * 9 + tap) * 32 + lane);
      // Each run of input serves three rows of output.
#pragma unroll
      for (int dx = 0; dx < 3; dx++) {
#pragma unroll
        for (int y = 0; y < 6; y++) {
          uint32_t x[4];
          loadTiles(x, shared + Input::unit(row + y, lane % 16 + dx, k, lane / 16));
#pragma unroll
          for (int dy = 0; dy < 3; dy++)
            if (y >= dy && y - dy < 4) sums[y - dy].add(x, w[3 * dy + dx]);
        }
      }
    }
  }
  int pixels[8];
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const int y = top + row + i / 2, x = left + lane / 4 + i % 2 * 8;
    pixels[i] = a.dst.holds(y, x) ? a.dst.pixel(image, y, x) : -1;
  }
  finish<Whole>(a, sums, pixels, group);
}

// A warp computes one group, and for Up one tap, of 32 pixels of the smaller image.
template <Kind K, bool Whole> DEVICE void convolveDirect(const ConvArgs& a) {
  constexpr int batch = K == Down ? 4 : 2;  // steps whose loads are in flight together: taps, or else groups
  const int lane = threadIdx.x % 32, warp = blockIdx.x * (convThreads / 32) + threadIdx.x / 32;
  const int run = a.tasks.div(warp), task = warp - run * a.tasks.d;
  const int group = K == Up ? task / 4 : task, upTap = K == Up ? task % 4 : 0;

  int pixels[4], sources[4][K == Down ? 4 : 1];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int cell = 32 * run + 8 * i + lane / 4;
    int image, y, x;
    a.cells.locate(cell, image, y, x);
    const auto fine = [&](const Image& of, int tap) {
      const int fy = 2 * y + tap / 2, fx = 2 * x + tap % 2;
      return (image < of.n) & of.holds(fy, fx) ? of.pixel(image, fy, fx) : -1;
    };
    const int coarse = image < a.dst.n ? cell : -1;
    pixels[i] = K == Up ? fine(a.dst, upTap) : coarse;
#pragma unroll
    for (int tap = 0; tap < (K == Down ? 4 : 1); tap++) sources[i][tap] = K == Down ? fine(a.x, tap) : coarse;
  }

  Sums sums[2];
  for (int first = 0; first < a.inGroups; first += K == Down ? 1 : batch) {
    float4 values[batch][4];
    uint4 w[batch];
#pragma unroll
    for (int step = 0; step < batch; step++) {
      const int k = K == Down ? first : first + step, tap = K == Down ? step : upTap, channel = 16 * k + 4 * (lane % 4);
      w[step] = make_uint4(0, 0, 0, 0);
      if (k < a.inGroups) w[step] = __ldg(a.filter + ((group * a.inGroups + k) * taps<K> + tap) * 32 + lane);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const int source = sources[i][K == Down ? step : 0];
        values[step][i] = loadQuad(a.x.at(source, channel), source >= 0 ? a.x.c - channel : 0, Whole);
      }
    }
#pragma unroll
    for (int step = 0; step < batch; step++) {
#pragma unroll
      for (int r = 0; r < 2; r++) {
        const uint2 low = packQuad(values[step][2 * r], a.relu), high = packQuad(values[step][2 * r + 1], a.relu);
        const uint32_t x[4] = {low.x, high.x, low.y, high.y};
        sums[r].add(x, w[step]);
      }
    }
  }
  finish<Whole>(a, sums, pixels, group);
}

// The Ragged kernels take channel counts and addresses that do not come in whole quads.
KERNEL(convSame1, ConvArgs, convThreads, 4) { convolveSame<1, true>(a); }
KERNEL(convSame2, ConvArgs, convThreads, 4) { convolveSame<2, true>(a); }
KERNEL(convSame4, ConvArgs, convThreads, 4) { convolveSame<4, true>(a); }
KERNEL(convSameRagged, ConvArgs, convThreads, 3) { convolveSame<1, false>(a); }
KERNEL(convPoint, ConvArgs, convThreads, 6) { convolveDirect<Point, true>(a); }
KERNEL(convPointRagged, ConvArgs, convThreads, 4) { convolveDirect<Point, false>(a); }
KERNEL(convDown, ConvArgs, convThreads, 3) { convolveDirect<Down, true>(a); }
KERNEL(convDownRagged, ConvArgs, convThreads, 3) { convolveDirect<Down, false>(a); }
KERNEL(convUp, ConvArgs, convThreads, 6) { convolveDirect<Up, true>(a); }
KERNEL(convUpRagged, ConvArgs, convThreads, 4) { convolveDirect<Up, false>(a); }
