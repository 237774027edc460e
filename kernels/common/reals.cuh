// Real numbers as elements of any type, and as keys.
#pragma once

#include "common/arithmetic.cuh"

namespace ashlar {

template <class T>
__device__ inline T from_real(double real) {
  T value;
  from_wide(value, {real, 0});
  return value;
}

// As keys, these are in the order of their sizes, with NaN last.
__device__ inline u64 size_bits(double size) { return __double_as_longlong(size) & ~(u64(1) << 63); }

}  // namespace ashlar
