// Complex arithmetic, and small discrete Fourier transforms that unroll into registers.
#pragma once
#include "kernel.cuh"

DEVICE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
DEVICE float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
DEVICE float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
DEVICE float2 conjugate(float2 a) { return {a.x, -a.y}; }

// sum + a b
DEVICE float2 addProduct(float2 sum, float a, float2 b) { return {sum.x + a * b.x, sum.y + a * b.y}; }
DEVICE float2 addProduct(float2 sum, float2 a, float2 b) {
  return {sum.x + a.x * b.x - a.y * b.y, sum.y + a.x * b.y + a.y * b.x};
}

// w[m] = exp(-2πi m / N), summed from its series by the compiler.
template <int N> struct Roots {
  float2 w[N];
  DEVICE constexpr Roots() : w{} {
    for (int m = 0; m < N; m++) {
      double re = 1, im = 0;
      for (int k = 40; k > 0; k--) {
        const double angle = 6.283185307179586 * m / N / k, next = 1 + im * angle;
        im = -re * angle, re = next;
      }
      w[m] = {float(re), float(im)};
    }
  }
};

// v exp(-2πi m / N), for an m below N that is known once loops are unrolled.
template <int N> DEVICE float2 turn(float2 v, int m) {
  constexpr Roots<N> roots;
  if (m == 0) return v;
  if (4 * m == N) return {v.y, -v.x};
  if (2 * m == N) return {-v.x, -v.y};
  return v * roots.w[m];
}

// The factor to split off n: 4 if it can be, else the least prime.
DEVICE constexpr int firstFactor(int n) {
  if (n > 4 && n % 4 == 0) return 4;
  int f = 2;
  while (n % f) f++;
  return f;
}

DEVICE constexpr bool coprime(int a, int b) { return b ? coprime(b, a % b) : a == 1; }

// Pairs each input with its mirror image, which quarters the multiplications.
template <int N> DEVICE void transformOddPrime(float2 (&v)[N]) {
  constexpr Roots<N> roots;
  const float2 first = v[0];
  float2 sum[N / 2], difference[N / 2];
#pragma unroll
  for (int n = 1; n <= N / 2; n++) {
    sum[n - 1] = v[n] + v[N - n], difference[n - 1] = v[n] - v[N - n];
    v[0] = v[0] + sum[n - 1];
  }
#pragma unroll
  for (int k = 1; k <= N / 2; k++) {
    float2 even = first, odd = {-0.f, -0.f};  // adding to -0 costs nothing
#pragma unroll
    for (int n = 1; n <= N / 2; n++) {
      even = addProduct(even, roots.w[n * k % N].x, sum[n - 1]);
      odd = addProduct(odd, roots.w[n * k % N].y, difference[n - 1]);
    }
    v[k] = {even.x - odd.y, even.y + odd.x}, v[N - k] = {even.x + odd.y, even.y - odd.x};
  }
}

// Sets v[k] = Σ v[n] exp(-2πi nk / N). Coprime factors need no twiddles (Good and Thomas).
template <int N> DEVICE void transform(float2 (&v)[N]) {
  constexpr int A = firstFactor(N), B = N / A;
  if constexpr (N == 2) {
    const float2 first = v[0];
    v[0] = first + v[1], v[1] = first - v[1];
  } else if constexpr (B == 1) {
    transformOddPrime(v);
  } else {
    constexpr bool plain = coprime(A, B);
    float2 rows[A][B];
#pragma unroll
    for (int b = 0; b < B; b++) {
      float2 column[A];
#pragma unroll
      for (int a = 0; a < A; a++) column[a] = v[(B * a + (plain ? A : 1) * b) % N];
      transform(column);
#pragma unroll
      for (int a = 0; a < A; a++) rows[a][b] = turn<N>(column[a], plain ? 0 : a * b);
    }
#pragma unroll
    for (int a = 0; a < A; a++) transform(rows[a]);
#pragma unroll
    for (int k = 0; k < N; k++) v[k] = rows[k % A][plain ? k % B : k / A];
  }
}
