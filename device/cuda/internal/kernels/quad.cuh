// Four consecutive floats: the 16 bytes that a thread should move at a time.
#pragma once
#include "kernel.cuh"

// Loads the first count values at p, and zeros after them. A whole quad is aligned, and all there or not at all.
DEVICE float4 loadQuad(const float* p, int count, bool whole) {
  float4 v = make_float4(0, 0, 0, 0);
  if (whole) {
    if (count > 0) v = *reinterpret_cast<const float4*>(p);
    return v;
  }
  if (count > 0) v.x = p[0];
  if (count > 1) v.y = p[1];
  if (count > 2) v.z = p[2];
  if (count > 3) v.w = p[3];
  return v;
}

DEVICE void storeQuad(float* p, int count, bool whole, float4 v) {
  if (whole) {
    if (count > 0) *reinterpret_cast<float4*>(p) = v;
    return;
  }
  if (count > 0) p[0] = v.x;
  if (count > 1) p[1] = v.y;
  if (count > 2) p[2] = v.z;
  if (count > 3) p[3] = v.w;
}

DEVICE float4 operator+(float4 a, float4 b) { return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w); }
DEVICE float4 operator*(float4 a, float4 b) { return make_float4(a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w); }
