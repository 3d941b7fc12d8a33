// Sum and MatMul, in float32 and in a fixed order.
#include "kernel.cuh"

// Up to three axes of a tensor, the innermost first, numbered as one.
struct Axes {
  Divisor sizes[2];
  uint32_t strides[3], count;
  DEVICE uint32_t offset(uint32_t i) const {
    const uint32_t j = sizes[0].div(i), k = sizes[1].div(j);
    return (i - j * sizes[0].d) * strides[0] + (j - k * sizes[1].d) * strides[1] + k * strides[2];
  }
};

struct SumArgs {
  float* dst;  // (gridDim.y, kept.count)
  const float* src;
  Axes kept, summed;
  uint32_t teamBits;   // 2^teamBits threads share each result
  uint32_t teamShift;  // and lie 2^teamShift apart: 0 or 8 - teamBits, whichever reads memory in order
};

KERNEL(sum, SumArgs, 256) {
  __shared__ float partial[256];
  const uint32_t team = 1 << a.teamBits, results = 256 >> a.teamBits, member = threadIdx.x >> a.teamShift & (team - 1);
  const uint32_t result = blockIdx.x * results + (a.teamShift ? threadIdx.x & (results - 1) : threadIdx.x >> a.teamBits);
  const uint32_t count = result < a.kept.count ? a.summed.count : 0;
  const float* from = a.src + a.kept.offset(result);
  float total = 0;
  for (uint32_t first = blockIdx.y * 8 * team + member; first < count; first += gridDim.y * 8 * team) {
    float v[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const uint32_t term = first + i * team;
      const float* p = from + a.summed.offset(term);
      v[i] = term < count ? *p : 0;
    }
    total += ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7]));
  }
  for (uint32_t step = team / 2; step; step /= 2) {
    if (member >= step && member < 2 * step) partial[threadIdx.x] = total;
    __syncthreads();
    if (member < step) total += partial[threadIdx.x + (step << a.teamShift)];
  }
  if (!member && result < a.kept.count) a.dst[blockIdx.y * a.kept.count + result] = total;
}

struct MatMulArgs {
  float* dst;
  const float *a, *b;
  int rows, columns, depth, transposeA;
  Divisor imagesA, imagesB;
};

// The grid is (n, rows / 32, columns / 32). Each thread computes 2 x 2 results.
KERNEL(matMul, MatMulArgs, 256) {
  constexpr int depth = 64, loads = 32 * depth / 256;
  __shared__ __align__(8) float tileA[depth][34], tileB[depth][32];
  const float *matrixA = a.a + a.imagesA.mod(blockIdx.x) * a.rows * a.depth, *matrixB = a.b + a.imagesB.mod(blockIdx.x) * a.depth * a.columns;
  const int top = 32 * blockIdx.y, left = 32 * blockIdx.z, y = threadIdx.x / 16 * 2, x = threadIdx.x % 16 * 2;
  float sums[2][2] = {};
  for (int first = 0; first < a.depth; first += depth) {
    float u[loads], v[loads];
#pragma unroll
    for (int i = 0; i < loads; i++) {
      const int at = 256 * i + threadIdx.x, k = first + at / 32, column = left + at % 32;
      const int kA = a.transposeA ? k : first + at % depth, row = top + (a.transposeA ? at % 32 : at / depth);
      const float *pa = matrixA + (a.transposeA ? kA * a.rows + row : row * a.depth + kA), *pb = matrixB + (k * a.columns + column);
      u[i] = (kA < a.depth) & (row < a.rows) ? *pa : 0;
      v[i] = (k < a.depth) & (column < a.columns) ? *pb : 0;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < loads; i++) {
      const int at = 256 * i + threadIdx.x;
      (a.transposeA ? tileA[at / 32][at % 32] : tileA[at % depth][at / depth]) = u[i];
      tileB[at / 32][at % 32] = v[i];
    }
    __syncthreads();
#pragma unroll 16
    for (int k = 0; k < depth; k++) {
      const float2 p = reinterpret_cast<float2&>(tileA[k][y]), q = reinterpret_cast<float2&>(tileB[k][x]);
      sums[0][0] += p.x * q.x, sums[0][1] += p.x * q.y, sums[1][0] += p.y * q.x, sums[1][1] += p.y * q.y;
    }
  }
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int row = top + y + i / 2, column = left + x + i % 2;
    if (row < a.rows && column < a.columns) a.dst[(blockIdx.x * a.rows + row) * a.columns + column] = sums[i / 2][i % 2];
  }
}
