// The built-in reductions of the light kernel. Integers wrap, and a NaN wins a minimum or a maximum.
#pragma once

#include "segments/light.cuh"

namespace ashlar {

// In the order of `SegmentReduction` in src/primitives/segments/mod.rs.
enum Reduction { kSum, kProduct, kMin, kMax, kAbsSum, kAbsMax, kSumOfSquares };

template <class T>
struct ASHLAR_ARGUMENTS Segments {
  alignas(16) T identity;
  alignas(16) const int* offsets;
  const T* values;
  T* results;
  i64 count;
  int lanes, reduction;
};

template <class S>
struct Arithmetic {
  __device__ static S add(S a, S b) { return a + b; }
  __device__ static S multiply(S a, S b) { return a * b; }
  __device__ static S magnitude(S a) { return fabs(a); }
  __device__ static S square(S a) { return a * a; }
  __device__ static S real(S a) { return a; }
};

template <class Signed, class Unsigned>
struct Wrapping {
  __device__ static Signed add(Signed a, Signed b) { return Unsigned(a) + Unsigned(b); }
  __device__ static Signed multiply(Signed a, Signed b) { return Unsigned(a) * Unsigned(b); }
  __device__ static Signed magnitude(Signed a) { return a < 0 ? -Unsigned(a) : a; }
  __device__ static Signed square(Signed a) { return multiply(a, a); }
  __device__ static Signed real(Signed a) { return a; }
};
template <>
struct Arithmetic<int> : Wrapping<int, unsigned> {};
template <>
struct Arithmetic<i64> : Wrapping<i64, u64> {};

template <class Real>
struct Arithmetic<Complex<Real>> {
  using S = Complex<Real>;
  __device__ static S add(S a, S b) { return a + b; }
  __device__ static S multiply(S a, S b) { return a * b; }
  __device__ static S magnitude(S a) { return {hypot(a.re, a.im), 0}; }
  __device__ static S square(S a) { return {fma(a.re, a.re, a.im * a.im), 0}; }
  __device__ static Real real(S a) { return a.re; }
};

template <class T>
__device__ inline void reduce_built_in(const Segments<T>& s) {
  using S = Sum<T>;
  using A = Arithmetic<S>;
  const auto fetch = [&](int, int, int place) {
    const S value = widen(s.values[place]);
    if (s.reduction == kSumOfSquares) return A::square(value);
    return s.reduction == kAbsSum || s.reduction == kAbsMax ? A::magnitude(value) : value;
  };
  const auto reduce = [&](S a, S b) {
    const auto left = A::real(a), right = A::real(b);
    if (s.reduction == kMin) return left < right || left != left ? a : b;
    if (s.reduction == kMax || s.reduction == kAbsMax) return left > right || left != left ? a : b;
    return s.reduction == kProduct ? A::multiply(a, b) : A::add(a, b);
  };
  const auto keep = [&](int segment, S result) { narrow(s.results[segment], result); };
  reduce_segments(s.offsets, 0, s.count, s.lanes, widen(s.identity), fetch, reduce, keep);
}

}  // namespace ashlar
