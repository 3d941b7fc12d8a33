// A and Aᴴ as plain sums over the measured lines, which suit any width. A thread sums four coils at once.
#include "encoding.cuh"

struct SampleArgs {
  Encoding e;
  float* dst;
  const float* src;
  const float2* roots;  // exp(-2πi m / width) / √width
  const int* lines;     // (scan, line): its column less width / 2, modulo width
  int coils, lineCount;  // of the tensor of samples
  Divisor width;
};

constexpr int tile = 4;

struct alignas(16) Coils {
  float2 of[tile];
};

// A block's shared memory: a Coils for each term of the sums, then the roots.
struct Sums {
  Coils* terms;
  float2* roots;

  // A gap after every 16 roots spreads even strides over the banks.
  static DEVICE int slot(uint32_t m) { return m + m / 16; }

  DEVICE Sums(const SampleArgs& a, int termCount) : terms(sharedMemory<Coils>()), roots((float2*)(terms + termCount)) {
    for (int m = threadIdx.x; m < a.e.width; m += blockDim.x) roots[slot(m)] = a.roots[m];
  }

  DEVICE void add(Coils& sum, int term, uint32_t power) const {
    const Coils v = terms[term];
    const float2 w = roots[slot(power)];
#pragma unroll
    for (int c = 0; c < tile; c++) sum.of[c] = addProduct(sum.of[c], w, v.of[c]);
  }
};

// Where the sample of a coil and a line lies in its tensor.
DEVICE size_t sampleAt(const SampleArgs& a, const Task& t, int coil, int line) {
  return 2 * ((t.imageRow * a.coils + coil) * a.lineCount + line);
}

// blockIdx.y counts tiles of coils, and each thread takes a line.
KERNEL(encodeForward, SampleArgs, 256) {
  const Task t(a.e);
  if (t.image >= a.e.images) return;
  const int width = a.e.width, first = tile * blockIdx.y;
  const Sums sums(a, width);
  for (int n = threadIdx.x; n < width; n += blockDim.x) {
    const Pixel x = ((const Pixel*)a.src)[t.imageRow * width + n];
    Coils v = {};
#pragma unroll
    for (int c = 0; c < tile; c++) {
      if (first + c >= t.coils) continue;
      const float2* map = t.maps + (first + c) * a.e.pitch + n;
      v.of[c] = *map * float2{x.x, x.y};
      if (t.sets > 1) v.of[c] = addProduct(v.of[c], map[t.coils * a.e.pitch], {x.z, x.w});
    }
    sums.terms[a.width.mod(n + width - width / 2)] = v;
  }
  __syncthreads();
  for (int line = threadIdx.x; line < a.lineCount; line += blockDim.x) {
    Coils sum = {};
    if (line < t.lines && first < t.coils) {
      const uint32_t k = a.lines[t.scan * a.lineCount + line];
      uint32_t power = 0;
#pragma unroll 4
      for (int n = 0; n < width; n++) {
        sums.add(sum, n, power);
        power = min(power + k, power + k - width);
      }
    }
#pragma unroll
    for (int c = 0; c < tile; c++) {
      if (first + c >= a.coils) continue;
      float* y = a.dst + sampleAt(a, t, first + c, line);
      y[0] = sum.of[c].x, y[1] = sum.of[c].y;
    }
  }
}

// Each thread takes a pixel and finds its conjugate, so that the roots are those of A.
// The terms are by tile of coils, then line, for as many tiles as have width terms between them.
KERNEL(encodeAdjoint, SampleArgs, 256) {
  const Task t(a.e);
  if (t.image >= a.e.images) return;
  const int width = a.e.width, batch = tile * (width / max(t.lines, 1));
  const int* lines = a.lines + t.scan * a.lineCount;
  const Sums sums(a, width);
  for (int from = 0; from < t.coils; from += batch) {
    const int count = min(batch, t.coils - from), tiles = (count + tile - 1) / tile;
    for (int i = threadIdx.x; i < tiles * tile * t.lines; i += blockDim.x) {
      const int c = i / t.lines, line = i % t.lines;
      const float* y = a.src + sampleAt(a, t, from + c, line);
      sums.terms[c / tile * t.lines + line].of[c % tile] = c < count ? float2{y[0], -y[1]} : float2{};
    }
    __syncthreads();
    for (int n = threadIdx.x; n < width; n += blockDim.x) {
      const uint32_t centred = a.width.mod(n + width - width / 2);
      float2 one = {}, two = {};
      for (int i = 0; i < tiles; i++) {
        Coils sum = {};
#pragma unroll 4
        for (int line = 0; line < t.lines; line++) sums.add(sum, i * t.lines + line, a.width.mod(lines[line] * centred));
#pragma unroll
        for (int c = 0; c < tile; c++) {
          if (i * tile + c >= count) continue;
          const float2* map = t.maps + (from + i * tile + c) * a.e.pitch + n;
          one = addProduct(one, *map, sum.of[c]);
          if (t.sets > 1) two = addProduct(two, map[t.coils * a.e.pitch], sum.of[c]);
        }
      }
      Pixel& x = ((Pixel*)a.dst)[t.imageRow * width + n];
      const Pixel before = from ? x : Pixel{};
      x = {before.x + one.x, before.y - one.y, before.z + two.x, before.w - two.y};
    }
    __syncthreads();
  }
}
