// One warp's patch of a dense product: 16 x 32 sums, laid out over the lanes as tensor cores have them.
//
// Where tensor cores are fast in double precision, every element type is widened to that and summed on them.
#pragma once

#include "common/arithmetic.cuh"

namespace ashlar {

// These mirror the constants of src/dense/cuda/mod.rs. A patch is made of strips of columns.
constexpr int kPatchRows = 16, kPatchCols = 32, kStrip = 8, kPatchDepth = 4;

// Operands of up to so many columns would leave a patch nearly empty, so a thread takes whole rows of them.
constexpr int kNarrow = 4;

template <class T>
using InDouble = decltype(in_double(T{}));

// The sums of a strip, plus a 16 x 4 matrix times a 4 x 8 one. Lane 4 g + t has (g, t) and (g + 8, t) of the first, and
// (t, g) of the second.
__device__ inline void multiply_on_tensor_cores(double (&sums)[4], double upper, double lower, double right) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(upper), "d"(lower), "d"(right));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[2 * half]), "+d"(sums[2 * half + 1])
        : "d"(half == 0 ? upper : lower), "d"(right));
  }
#else
  __trap();
#endif
}

__device__ inline void multiply_on_tensor_cores(Wide (&sums)[4], Wide upper, Wide lower, Wide right) {
  double re[4] = {sums[0].re, sums[1].re, sums[2].re, sums[3].re};
  double im[4] = {sums[0].im, sums[1].im, sums[2].im, sums[3].im};
  multiply_on_tensor_cores(re, upper.re, lower.re, right.re);
  multiply_on_tensor_cores(im, upper.re, lower.re, right.im);
  multiply_on_tensor_cores(re, upper.im, lower.im, -right.im);
  multiply_on_tensor_cores(im, upper.im, lower.im, right.re);
#pragma unroll
  for (int i = 0; i < 4; ++i) sums[i] = {re[i], im[i]};
}

template <class To, class From>
__device__ inline To rounded(From value) {
  return To(value);
}
template <class To, class Real>
__device__ inline To rounded(Complex<Real> value) {
  return {decltype(To::re)(value.re), decltype(To::im)(value.im)};
}

template <int kStrips>
struct Strips {};

// Calls `body` with the strips that hold so many columns, or a whole patch's.
template <class Body>
__device__ inline void with_strips(int cols, Body body) {
  if (cols <= kStrip) return body(Strips<1>{});
  if (cols <= 2 * kStrip) return body(Strips<2>{});
  if (cols <= 3 * kStrip) return body(Strips<3>{});
  body(Strips<4>{});
}

template <class T, bool kOnTensorCores>
struct Patch {
  template <class V>
  __device__ static auto term(V value) {
    if constexpr (kOnTensorCores) {
      return in_double(value);
    } else {
      return widen(value);
    }
  }
  using S = decltype(term(T{}));

  // By strip, and then by the number that `row` and `column` take.
  S sums[4][4] = {};

  __device__ static int row(int i) { return threadIdx.x % kWarp / 4 + rows_down(i); }
  __device__ static int column(int strip, int i) { return threadIdx.x % 4 * 2 + columns_across(strip, i); }

  // The same, from this lane's first sum. It has two neighbours in each of two rows that are half a patch apart.
  __device__ static constexpr int rows_down(int i) { return i / 2 * (kPatchRows / 2); }
  __device__ static constexpr int columns_across(int strip, int i) { return strip * kStrip + i % 2; }

  // Adds the products for four values of k from `first` on. `left(half, k)` is in this lane's upper or lower row, and
  // `right(k, strip, column)` in a column of a strip.
  template <int kStrips, class Left, class Right>
  __device__ void add(Strips<kStrips>, int first, Left left, Right right) {
    if constexpr (kOnTensorCores) {
      const int k = first + threadIdx.x % 4;
      const S upper = left(0, k), lower = left(1, k);
#pragma unroll
      for (int strip = 0; strip < kStrips; ++strip)
        multiply_on_tensor_cores(sums[strip], upper, lower, right(k, strip, row(0)));
    } else {
#pragma unroll 1
      for (int k = first; k < first + kPatchDepth; ++k) {
        const S lefts[2] = {left(0, k), left(1, k)};
#pragma unroll
        for (int i = 0; i < 4 * kStrips; ++i) {
          S& sum = sums[i / 4][i % 4];
          sum = multiply_add(lefts[i % 4 / 2], right(k, i / 4, column(0, i % 4)), sum);
        }
      }
    }
  }
};

}  // namespace ashlar
