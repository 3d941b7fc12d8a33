// AᴴA and conjugate gradients. A block keeps one row of one image in shared memory from first step to last.
//
// For each coil, FᴴMF is a circular convolution: a transform, a real spectrum, and the inverse transform,
// which is the forward one between two conjugations. A transform has pitch = 16 radix points. The outer
// stage gives a thread the 16 pixels j + radix i of a coil, and the inner one the frequencies k + 16 i.
// Any other width is padded with zeros to twice the pitch, whose even and odd frequencies take a pass each.
#include "encoding.cuh"

struct SolveArgs {
  Encoding e;
  Pixel* dst;
  const Pixel *start, *b;  // either may be null
  const float* lambda;     // null asks for AᴴA start alone
  const float2* twiddles;  // (pass, k, j): exp(-2πi j (2k + pass) / 2 pitch)
  const float* spectra;    // (scan, pass, frequency), with the transforms' scale
  int bImages, lambdaImages, passes, steps;
  float tolerance;
};

constexpr int threads = 128, outer = 16;
constexpr int mostCoils = threads / outer;  // at one time
constexpr int stride = threads + 1;         // of work: odd, so that both stages avoid bank conflicts

// The inner stage: transforms, weighs, conjugates and transforms again.
template <int Radix> DEVICE void filter(float2* values, const float* spectrum) {
  float2 v[Radix];
#pragma unroll
  for (int i = 0; i < Radix; i++) v[i] = values[i];
  transform(v);
#pragma unroll
  for (int i = 0; i < Radix; i++) v[i] = {spectrum[outer * i] * v[i].x, -spectrum[outer * i] * v[i].y};
  transform(v);
#pragma unroll
  for (int i = 0; i < Radix; i++) values[i] = v[i];
}

// The list is radices in solve.go.
DEVICE void filter(int radix, float2* values, const float* spectrum) {
#define RADIX(n) case n: return filter<n>(values, spectrum);
  switch (radix) {
    RADIX(2) RADIX(4) RADIX(6) RADIX(8) RADIX(9) RADIX(10) RADIX(11) RADIX(12) RADIX(13) RADIX(14) RADIX(15) RADIX(16)
    RADIX(17) RADIX(18) RADIX(19) RADIX(20) RADIX(21) RADIX(22) RADIX(23) RADIX(24) RADIX(25) RADIX(28) RADIX(32)
  }
}

// Moves the outer stage's pixels up by half a frequency. The twiddles do j's share of that.
DEVICE void shiftToOdd(float2 (&v)[outer]) {
#pragma unroll
  for (int i = 0; i < outer; i++) v[i] = turn<2 * outer>(v[i], i);
}

DEVICE float4 addProduct(float4 sum, float a, float4 b) {
  return {sum.x + a * b.x, sum.y + a * b.y, sum.z + a * b.z, sum.w + a * b.w};
}
DEVICE float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

DEVICE float4 read(const Pixel* image, size_t at) {
  const Pixel v = image ? image[at] : Pixel{};
  return {v.x, v.y, v.z, v.w};
}

// Pixel n of x, r and q belongs to thread n mod threads, and only that thread writes it in p.
struct Solver {
  const SolveArgs& a;
  const Task& t;
  const int pitch = a.e.pitch, radix = pitch / outer;
  const int reciprocal = (1 << 16) / radix + 1;  // divides numbers up to 2048 exactly

  // Shared memory, which solve.go measures.
  float* const partial = sharedMemory<float>();  // two sums from each warp
  float2* const work = (float2*)(partial + 8);   // (k, coil * radix + j)
  float4* const x = (float4*)(work + outer * stride);
  float4 *const r = x + pitch, *const q = r + pitch;
  float2* const p = (float2*)(q + pitch);  // (set, pixel)
  float2* const twiddles = p + 2 * pitch;
  float* const spectrum = (float*)(twiddles + a.passes * pitch);

  DEVICE float4 direction(int n) const { return {p[n].x, p[n].y, p[pitch + n].x, p[pitch + n].y}; }
  DEVICE void setDirection(int n, float4 v) const { p[n] = {v.x, v.y}, p[pitch + n] = {v.z, v.w}; }

  // Adds up v over the block. A barrier must come between two uses of one slot.
  DEVICE float total(float v, int slot) const {
    float* sums = partial + 4 * slot;
    v = warpSum(v);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = v;
    __syncthreads();
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  // The outer stage, of p times a coil's map, which is given from pixel j on.
  DEVICE void spread(const float2* map, int j, int pass) const {
    float2 v[outer];
#pragma unroll
    for (int i = 0; i < outer; i++) v[i] = __ldg(map + radix * i) * p[j + radix * i];
    if (t.sets > 1) {
      map += t.coils * pitch;
#pragma unroll
      for (int i = 0; i < outer; i++) v[i] = addProduct(v[i], __ldg(map + radix * i), p[pitch + j + radix * i]);
    }
    if (pass) shiftToOdd(v);
    transform(v);
#pragma unroll
    for (int k = 0; k < outer; k++) work[k * stride + threadIdx.x] = v[k] * twiddles[pass * pitch + radix * k + j];
  }

  // The outer stage on the way back. It leaves the conjugate of pixel j + radix i in row i of work.
  DEVICE void gather(int j, int pass) const {
    float2 v[outer];
#pragma unroll
    for (int k = 0; k < outer; k++) v[k] = work[k * stride + threadIdx.x] * twiddles[pass * pitch + radix * k + j];
    transform(v);
    if (pass) shiftToOdd(v);
#pragma unroll
    for (int i = 0; i < outer; i++) work[i * stride + threadIdx.x] = v[i];
  }

  // Adds to q the pixels of count coils, at most Count, each times the conjugate of its map.
  template <int Count> DEVICE void combine(const float2* maps, int count) const {
    if constexpr (Count > 1) {
      if (count < Count) return combine<Count - 1>(maps, count);
    }
#pragma unroll 1
    for (int n = threadIdx.x; n < pitch; n += threads) {
      const float2* pixel = work + (n * reciprocal >> 16) * (stride - radix) + n;
      const auto sum = [&](const float2* map) {
        float2 v = {};
#pragma unroll
        for (int c = 0; c < Count; c++, map += pitch) v = addProduct(v, __ldg(map), pixel[c * radix]);
        return v;
      };
      const float2 one = sum(maps + n), two = t.sets > 1 ? sum(maps + t.coils * pitch + n) : float2{};
      q[n] = addProduct(q[n], 1, {one.x, -one.y, two.x, -two.y});
    }
  }

  // Adds AᴴA p to q.
  DEVICE void addNormal() const {
    const int batch = min(threads / radix, mostCoils), coil = threadIdx.x / radix, j = threadIdx.x % radix;
    for (int first = 0; first < t.coils; first += batch) {
      const int count = min(batch, t.coils - first);
      const float2* maps = t.maps + first * pitch;
      for (int pass = 0; pass < a.passes; pass++) {
        __syncthreads();
        if (coil < count) spread(maps + coil * pitch + j, j, pass);
        __syncthreads();
        if (const int c = threadIdx.x / outer, k = threadIdx.x % outer; c < count) {
          filter(radix, work + k * stride + c * radix, spectrum + pass * pitch + k);
        }
        __syncthreads();
        if (coil < count) gather(j, pass);
        __syncthreads();
        combine<mostCoils>(maps, count);
      }
    }
  }

  // Sets x = p = start, r = b and q = 0. The padding stays zero, because its maps are.
  DEVICE void load() const {
    const size_t bRow = (size_t)(t.image % a.bImages) * a.e.height + t.y;
    for (int n = threadIdx.x; n < pitch; n += threads) {
      const bool inside = n < a.e.width;
      x[n] = read(inside ? a.start : nullptr, t.imageRow * a.e.width + n);
      r[n] = read(inside ? a.b : nullptr, bRow * a.e.width + n);
      q[n] = {};
      setDirection(n, x[n]);
    }
    for (int n = threadIdx.x; n < a.passes * pitch; n += threads) {
      twiddles[n] = a.twiddles[n], spectrum[n] = a.spectra[t.scan * a.passes * pitch + n];
    }
  }

  // Leaves the solution in x. The first round finds the residual, so that addNormal is inlined only once.
  DEVICE void solve() const {
    const float lambda = a.lambda ? a.lambda[t.image % a.lambdaImages] : 0;
    float squares = 0, enough = 0;
    for (int step = 0;; step++) {
      if (step || a.start) addNormal();
      if (!a.lambda) return;
      float alpha = 1, sum = 0;
      if (step) {
#pragma unroll 1
        for (int n = threadIdx.x; n < pitch; n += threads) sum += dot(direction(n), q[n]);
        const float curvature = total(sum, 0);
        if (curvature <= 0) return;  // it has underflowed
        alpha = squares / curvature;
      }
      sum = 0;
#pragma unroll 1
      for (int n = threadIdx.x; n < pitch; n += threads) {
        const float4 residual = addProduct(r[n], -alpha, q[n]);
        if (step) x[n] = addProduct(x[n], alpha, direction(n));
        r[n] = residual, sum += dot(residual, residual);
      }
      if (step == a.steps) return;
      sum = total(sum, 1);
      if (!step) enough = a.tolerance * a.tolerance * sum;
      if (sum <= enough) return;
      const float beta = step ? sum / squares : 0;
      squares = sum;
#pragma unroll 1
      for (int n = threadIdx.x; n < pitch; n += threads) {
        const float4 v = addProduct(r[n], beta, direction(n));
        setDirection(n, v);
        q[n] = {lambda * v.x, lambda * v.y, lambda * v.z, lambda * v.w};
      }
    }
  }
};

KERNEL(solveRows, SolveArgs, threads, 4) {
  const Task t(a.e);
  if (t.image >= a.e.images) return;
  const Solver s{a, t};
  s.load();
  s.solve();
  for (int n = threadIdx.x; n < a.e.width; n += threads) {
    const float4 v = (a.lambda ? s.x : s.q)[n];
    a.dst[t.imageRow * a.e.width + n] = {v.x, v.y, v.z, v.w};
  }
}
