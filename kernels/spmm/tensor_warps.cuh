// Tensor-core products by single warps, with mma.sync. A warp takes all of a strip's rows, and its own lines
// of B.
#pragma once

#include "spmm/tensor_stages.cuh"

namespace ashlar {

template <bool kTransposed>
__device__ inline void load_fragments(unsigned (&to)[4], unsigned from) {
  if (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(from)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(from)
                 : "memory");
  }
}

#define ASHLAR_MMA(Type, shape, name)                                                                                \
  __device__ inline void multiply_fragments(Type, float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) { \
    asm("mma.sync.aligned." shape ".row.col.f32." name "." name                                                      \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                       \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                             \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                                             \
  }
ASHLAR_MMA(Half, "m16n8k16", "f16")
ASHLAR_MMA(BFloat16, "m16n8k16", "bf16")
ASHLAR_MMA(float, "m16n8k8", "tf32")

__device__ inline void multiply_fragments(double, double (&c)[4], const double (&a)[4], double b0, double b1) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
      "%1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b0), "d"(b1));
#else
  __trap();  // The host chooses doubles only on Hopper.
#endif
}

// An element as the tensor cores take it.
__device__ inline double fragment(double value) { return value; }
__device__ inline unsigned fragment(float value) {
  unsigned rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(value));
  return rounded;
}

// Adds the product of a slice of 16-bit elements, at `a`, and the warp's lines, at `b`.
template <class T, int M, int K>
__device__ inline void add_narrow_slice(unsigned a, unsigned b, bool by_rows, float (&sums)[M / 16][8][4]) {
  const int lane = threadIdx.x % kWarp, down = lane / 8 % 2, across = lane / 16;
  a += lane % 8 * 16 + 128 * (by_rows ? down * (K / 8) + across : across * (M / 8) + down);
#pragma unroll
  for (int k = 0; k < K; k += 16) {
    unsigned left[4], right[4][4];
#pragma unroll
    for (int j = 0; j < 4; ++j)
      load_fragments<true>(right[j], b + 128 * k + TensorStages<T, M, K>::b_place(lane % 16, 2 * j + across));
#pragma unroll
    for (int m = 0; m < M; m += 16) {
      if (by_rows) {
        load_fragments<false>(left, a + 2 * m * K + 16 * k);
      } else {
        load_fragments<true>(left, a + 2 * k * M + 16 * m);
      }
#pragma unroll
      for (int j = 0; j < 8; ++j)
        multiply_fragments(T{}, sums[m / 16][j], left, right[j / 2][j % 2 * 2], right[j / 2][j % 2 * 2 + 1]);
    }
  }
}

// The same for floats and doubles.
template <class T, int M, int K, int N>
__device__ inline void add_wide_slice(const T* a, const char* b, bool by_rows, T (&sums)[M / 16][N][4]) {
  using Stages = TensorStages<T, M, K>;
  using Fragment = decltype(fragment(T{}));
  const int group = threadIdx.x % kWarp / 4, member = threadIdx.x % 4;
  const int row_step = by_rows ? K + Stages::kPadding : 1, col_step = by_rows ? 1 : M + Stages::kPadding;
#pragma unroll
  for (int k = 0; k < K; k += 8) {
    Fragment left[4], right[N][2];
#pragma unroll
    for (int i = 0; i < 2 * N; ++i) {
      const int column = i / 2 * 8 + group;
      const char* const vector = b + Stages::b_place(k + i % 2 * 4 + member, column / Stages::kVector);
      right[i / 2][i % 2] = fragment(reinterpret_cast<const T*>(vector)[column % Stages::kVector]);
    }
#pragma unroll
    for (int m = 0; m < M; m += 16) {
#pragma unroll
      for (int i = 0; i < 4; ++i)
        left[i] = fragment(a[(m + i % 2 * 8 + group) * row_step + (k + i / 2 * 4 + member) * col_step]);
#pragma unroll
      for (int j = 0; j < N; ++j) multiply_fragments(T{}, sums[m / 16][j], left, right[j][0], right[j][1]);
    }
  }
}

template <class T, int M, int K>
__device__ inline void multiply_by_warps(const TensorStages<T, M, K>& stages) {
  using Stages = TensorStages<T, M, K>;
  constexpr int kColumns = Stages::kWarpColumns;
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  const bool by_rows = stages.p.col_step == 1;
  Sum<T> sums[M / 16][kColumns / 8][4] = {};
  stages.for_each([](unsigned) { __syncthreads(); },
                  [&](unsigned stage) {
                    const int b = Stages::kSliceBytes + warp * Stages::kWarpBytes;
                    if constexpr (sizeof(T) == 2) {
                      const unsigned a = __cvta_generic_to_shared(stages.memory) + stage;
                      add_narrow_slice<T, M, K>(a, a + b, by_rows, sums);
                    } else {
                      const char* const a = stages.memory + stage;
                      add_wide_slice<T, M, K>(reinterpret_cast<const T*>(a), a + b, by_rows, sums);
                    }
                  });
#pragma unroll
  for (int m = 0; m < M; m += 16) {
    stages.template store<16, kColumns>(m, warp * kColumns, [&](auto put) {
#pragma unroll
      for (int i = 0; i < kColumns / 2; ++i)
        put(lane / 4 + i / 2 % 2 * 8, i / 4 * 8 + lane % 4 * 2 + i % 2, sums[m / 16][i / 4][i % 4]);
    });
  }
}

}  // namespace ashlar
