// For kernels that learn their element type at run time. They only move or add values, so one kernel
// serves every type.
#pragma once

#include "common/memory.cuh"

namespace ashlar {

// Calls `body` with a zero of an unsigned type of so many bytes.
template <class Body>
__device__ inline void with_word(i64 bytes, Body body) {
  if (bytes == 2) body(WordOf<2>::Type{});
  if (bytes == 4) body(WordOf<4>::Type{});
  if (bytes == 8) body(WordOf<8>::Type{});
  if (bytes == 16) body(WordOf<16>::Type{});
}

// Calls `body` with a zero of the scalar type that has this place in `ElementType` of src/scalar.rs.
template <class Body>
__device__ inline void with_scalar(i64 type, Body body) {
  if (type == 0) body(float{});
  if (type == 1) body(double{});
  if (type == 2) body(Complex<float>{});
  if (type == 3) body(Complex<double>{});
  if (type == 4) body(Half{});
  if (type == 5) body(BFloat16{});
}

}  // namespace ashlar
