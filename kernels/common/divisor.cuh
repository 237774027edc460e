// Division by a small run-time constant, as one multiplication.
#pragma once

#include "common/declare.cuh"

namespace ashlar {

// Exact while dividend x divisor stays below 2^31.
struct ASHLAR_DATA Divisor {
  int value;
  unsigned reciprocal;  // 2^31 / value, rounded up

  __device__ int quotient(int dividend) const { return __umulhi(2 * dividend, reciprocal); }
};

// The same interface for a compile-time constant.
template <int N>
struct FixedDivisor {
  static constexpr int value = N;

  __device__ int quotient(int dividend) const { return unsigned(dividend) / N; }
};

}  // namespace ashlar
