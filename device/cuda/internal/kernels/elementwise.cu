// Map, Join, Pick and Blur.
#include "quad.cuh"

struct Place {
  uint32_t n, y, x;
};

// The rows and columns of a result.
struct Extent {
  Divisor h, w;
  DEVICE Place locate(uint32_t pixel) const {
    const uint32_t line = w.div(pixel), n = h.div(line);
    return {n, line - n * h.d, pixel - line * w.d};
  }
};

// An operand that broadcasts: its stride is 0 along an axis that repeats.
struct Operand {
  const float* data;
  Divisor images;
  uint32_t strideN, strideY, strideX, strideC;
  uint32_t access;  // for Map, an Access; for Join, its first channel in the result
  DEVICE uint32_t offset(Place p) const { return images.mod(p.n) * strideN + p.y * strideY + p.x * strideX; }
};

enum Op { Fill, Affine, Mix, Mul, Div, Sqrt, Log, Exp, Clamp, Inside };

// How an operand supplies four consecutive elements of the result.
enum Access {
  Absent,
  Dense,      // it has the result's shape
  Quads,      // they are a whole quad of it
  Repeated,   // they are one of its elements
  Scattered,  // anything else
};

struct MapArgs {
  float* dst;
  Operand a, b;
  Extent extent;
  Divisor channels;
  uint32_t count, op;
  float p, q;
};

DEVICE bool isWhole(const float* p, int count) { return count >= 4 && (uintptr_t)p % 16 == 0; }

DEVICE float4 gather(const MapArgs& m, const Operand& o, uint32_t at) {
  const int left = m.count - at;
  const auto element = [&](uint32_t i) {
    const uint32_t pixel = m.channels.div(i);
    return o.data + (o.offset(m.extent.locate(pixel)) + (i - pixel * m.channels.d) * o.strideC);
  };
  if (o.access == Absent) return make_float4(0, 0, 0, 0);
  if (o.access == Dense) return loadQuad(o.data + at, left, isWhole(o.data, left));
  if (o.access == Quads) return loadQuad(element(at), 4, true);
  const float first = *element(at);
  if (o.access == Repeated) return make_float4(first, first, first, first);
  // Past the end, the image's number wraps around, so these stay inside the operand.
  return make_float4(first, *element(at + 1), *element(at + 2), *element(at + 3));
}

template <class F> DEVICE float4 each(float4 u, float4 v, F f) {
  return make_float4(f(u.x, v.x), f(u.y, v.y), f(u.z, v.z), f(u.w, v.w));
}

DEVICE float4 apply(uint32_t op, float p, float q, float4 u, float4 v) {
  switch (op) {
    case Affine: return each(u, v, [=](float a, float) { return p * a + q; });
    case Mix: return each(u, v, [=](float a, float b) { return p * a + q * b; });
    case Mul: return each(u, v, [=](float a, float b) { return p * a * b; });
    case Div: return each(u, v, [=](float a, float b) { return p * a / (b + q); });
    case Sqrt: return each(u, v, [=](float a, float) { return sqrtf(p * a + q); });
    case Log: return each(u, v, [=](float a, float) { return logf(p * a + q); });
    case Exp: return each(u, v, [=](float a, float) { return expf(p * a + q); });
    case Clamp: return each(u, v, [=](float a, float) { return a != a ? a : fminf(fmaxf(a, p), q); });
    case Inside: return each(u, v, [=](float a, float b) { return p < b && b < q ? a : 0; });
  }
  return make_float4(p, p, p, p);
}

KERNEL(map, MapArgs, 256) {
  const uint32_t at = 4 * (blockIdx.x * 256 + threadIdx.x);
  if (at >= a.count) return;
  const float4 u = gather(a, a.a, at), v = gather(a, a.b, at);
  storeQuad(a.dst + at, a.count - at, isWhole(a.dst, a.count - at), apply(a.op, a.p, a.q, u, v));
}

// A result with a thread for each quad of each pixel's channels.
struct QuadResult {
  float* data;
  uint32_t pixels, channels, whole;
  Divisor quads;
  DEVICE bool locate(uint32_t& pixel, uint32_t& channel) const {
    const uint32_t at = blockIdx.x * 256 + threadIdx.x;
    pixel = quads.div(at), channel = 4 * (at - pixel * quads.d);
    return pixel < pixels;
  }
  DEVICE void store(uint32_t pixel, uint32_t channel, float4 v) const {
    storeQuad(data + (pixel * channels + channel), channels - channel, whole, v);
  }
};

struct JoinArgs {
  QuadResult dst;
  Operand parts[8];
  Extent extent;
  uint32_t count;
};

KERNEL(join, JoinArgs, 256) {
  uint32_t pixel, channel;
  if (!a.dst.locate(pixel, channel)) return;
  const Place place = a.extent.locate(pixel);
  // Choosing the addresses first lets the loads overlap. Past the last channel, the last one is read again.
  const float* from[4] = {};
#pragma unroll
  for (int i = 0; i < 8; i++) {
    if (i >= a.count) break;
    const Operand& part = a.parts[i];
    const uint32_t offset = part.offset(place) - part.access;
#pragma unroll
    for (int k = 0; k < 4; k++) {
      const uint32_t c = min(channel + k, a.dst.channels - 1);
      if (c >= part.access) from[k] = part.data + (offset + c);
    }
  }
  a.dst.store(pixel, channel, make_float4(*from[0], *from[1], *from[2], *from[3]));
}

struct PickArgs {
  QuadResult dst;
  const float* src;  // at the first channel to copy
  uint32_t channels, whole;
};

KERNEL(pick, PickArgs, 256) {
  uint32_t pixel, channel;
  if (!a.dst.locate(pixel, channel)) return;
  a.dst.store(pixel, channel, loadQuad(a.src + (pixel * a.channels + channel), a.dst.channels - channel, a.whole));
}

struct BlurArgs {
  float* dst;
  const float* src;
  Extent extent;
  Divisor channels;
  uint32_t count;
  int radiusY, radiusX;
};

KERNEL(blur, BlurArgs, 256) {
  const uint32_t at = blockIdx.x * 256 + threadIdx.x;
  if (at >= a.count) return;
  const Place p = a.extent.locate(a.channels.div(at));
  const int h = a.extent.h.d, w = a.extent.w.d, c = a.channels.d;
  const int up = min((int)p.y, a.radiusY), down = min(h - 1 - (int)p.y, a.radiusY);
  const int left = min((int)p.x, a.radiusX), right = min(w - 1 - (int)p.x, a.radiusX);
  float sum = 0;
  for (int y = -up; y <= down; y++)
    for (int x = -left; x <= right; x++) sum += a.src[(int)at + (y * w + x) * c];
  a.dst[at] = sum / ((up + down + 1) * (left + right + 1));
}
