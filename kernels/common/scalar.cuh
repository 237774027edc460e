// Element types and their arithmetic. No toolkit header is included, so NVRTC compiles this too.
#pragma once

#include "common/declare.cuh"

namespace ashlar {

struct Half {
  unsigned short bits;
};

struct BFloat16 {
  unsigned short bits;
};

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
};

// The type in which sums of T are formed.
template <class T>
struct Accumulator {
  using Type = T;
};
template <>
struct Accumulator<Half> {
  using Type = float;
};
template <>
struct Accumulator<BFloat16> {
  using Type = float;
};
template <class T>
using Sum = typename Accumulator<T>::Type;

template <class T>
__device__ inline T widen(T value) {
  return value;
}
__device__ inline float widen(Half value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}
__device__ inline float widen(BFloat16 value) { return __uint_as_float(unsigned(value.bits) << 16); }

// Stores a sum as an element, rounding to nearest even.
template <class T>
__device__ inline void narrow(T& to, T sum) {
  to = sum;
}
__device__ inline void narrow(Half& to, float sum) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(sum)); }
__device__ inline void narrow(BFloat16& to, float sum) {
  const unsigned bits = __float_as_uint(sum);
  to.bits = sum != sum ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <class Real>
__device__ inline Complex<Real> operator+(Complex<Real> a, Complex<Real> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class Real>
__device__ inline Complex<Real> operator*(Complex<Real> a, Complex<Real> b) {
  return {fma(a.re, b.re, -a.im * b.im), fma(a.re, b.im, a.im * b.re)};
}

// a b + c, fused explicitly so that the bits do not depend on the compiler's contractions.
__device__ inline float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
__device__ inline double multiply_add(double a, double b, double c) { return fma(a, b, c); }
template <class Real>
__device__ inline Complex<Real> multiply_add(Complex<Real> a, Complex<Real> b, Complex<Real> c) {
  return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}

template <class Real>
__device__ inline bool is_zero(Real value) {
  return value == 0;
}
template <class Real>
__device__ inline bool is_zero(Complex<Real> value) {
  return value.re == 0 && value.im == 0;
}

// A factor times a value. Multiplying by a complex 1 would turn an infinity into NaN.
template <class Real>
__device__ inline Real times(Real factor, Real value) {
  return factor * value;
}
template <class Real>
__device__ inline Complex<Real> times(Complex<Real> factor, Complex<Real> value) {
  return factor.re == 1 && factor.im == 0 ? value : factor * value;
}

}  // namespace ashlar
