// What the convolutions and their gradients share. Channels go in groups of 16, the size of a tile product.
#pragma once
#include "quad.cuh"

enum Kind { Point, Same, Down, Up };

template <Kind K> constexpr int taps = K == Point ? 1 : K == Same ? 9 : 4;
constexpr int convThreads = 128;

struct Image {
  float* data;
  int n, h, w, c;
  DEVICE bool holds(int y, int x) const { return (uint32_t)y < (uint32_t)h && (uint32_t)x < (uint32_t)w; }
  DEVICE int pixel(int image, int y, int x) const { return (image * h + y) * w + x; }
  DEVICE float* at(int pixel, int channel) const { return data + (pixel * c + channel); }
};

// Numbers the cells of a grid of rows and columns in each image.
struct Cells {
  Divisor rows, columns;
  DEVICE void locate(uint32_t cell, int& image, int& row, int& column) const {
    const uint32_t line = columns.div(cell);
    image = rows.div(line), row = line - image * rows.d, column = cell - line * columns.d;
  }
};

DEVICE uint2 packQuad(float4 v, bool relu) {
  if (relu) v = make_float4(fmaxf(v.x, 0), fmaxf(v.y, 0), fmaxf(v.z, 0), fmaxf(v.w, 0));
  return make_uint2(packBF16(v.x, v.y), packBF16(v.z, v.w));
}

// Rows x Columns pixels of G groups, on their way through a block's registers to shared memory.
// Fetching and storing are apart so that all the loads are in flight together.
template <int Rows, int Columns, int G, bool Whole> struct Patch {
  // A pixel takes an odd number of 16-byte units, so that eight in a row lie in different banks.
  static constexpr int pixelUnits = 2 * G + 1, units = Rows * Columns * pixelUnits;
  static constexpr int quads = 4 * G, perPass = convThreads / quads, passes = (Rows * Columns + perPass - 1) / perPass;
  float4 values[passes];

  DEVICE void fetch(const Image& from, int image, int top, int left, int group) {
    const int channel = 16 * group + 4 * (threadIdx.x % quads);
    const int corner = from.pixel(image, top, left);
#pragma unroll
    for (int i = 0; i < passes; i++) {
      const uint32_t p = i * perPass + threadIdx.x % convThreads / quads, y = p / Columns, x = p % Columns;
      const bool inside = (p < Rows * Columns) & from.holds(top + y, left + x);
      values[i] = loadQuad(from.at(corner + y * from.w + x, channel), inside ? from.c - channel : 0, Whole);
    }
  }

  DEVICE void store(uint4* shared, bool relu) const {
#pragma unroll
    for (int i = 0; i < passes; i++) {
      const uint32_t p = i * perPass + threadIdx.x % convThreads / quads;
      if (p < Rows * Columns) reinterpret_cast<uint2*>(shared + p * pixelUnits)[threadIdx.x % quads] = packQuad(values[i], relu);
    }
  }

  // Where half of a group of a stored pixel lies.
  static DEVICE int unit(int y, int x, int group, int half) { return (y * Columns + x) * pixelUnits + 2 * group + half; }
};
