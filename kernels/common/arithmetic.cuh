// The arithmetic that solvers need beyond products.
#pragma once

#include "common/warp.cuh"

namespace ashlar {

using Wide = Complex<double>;

template <class Real>
__device__ inline Complex<Real> operator-(Complex<Real> a) {
  return {-a.re, -a.im};
}

// Smith's method, which overflows only where the quotient does.
template <class Real>
__device__ inline Complex<Real> operator/(Complex<Real> a, Complex<Real> b) {
  if (fabs(b.re) < fabs(b.im)) a = {a.im, -a.re}, b = {b.im, -b.re};
  const Real ratio = b.im / b.re, scale = fma(b.im, ratio, b.re);
  return {fma(a.im, ratio, a.re) / scale, fma(-a.re, ratio, a.im) / scale};
}

template <class Real>
__device__ inline Real conjugate(Real value) {
  return value;
}
template <class Real>
__device__ inline Complex<Real> conjugate(Complex<Real> value) {
  return {value.re, -value.im};
}

template <class T>
__device__ inline Wide to_wide(T value) {
  return {widen(value), 0};
}
template <class Real>
__device__ inline Wide to_wide(Complex<Real> value) {
  return {value.re, value.im};
}

// A real number as a double, and a complex one as a pair of them.
template <class T>
__device__ inline double in_double(T value) {
  return widen(value);
}
template <class Real>
__device__ inline Wide in_double(Complex<Real> value) {
  return to_wide(value);
}

template <class T>
__device__ inline double modulus(T value) {
  return fabs(in_double(value));
}
template <class Real>
__device__ inline double modulus(Complex<Real> value) {
  return hypot(double(value.re), double(value.im));
}

// The sum of the moduli of the parts.
template <class T>
__device__ inline double magnitude(T value) {
  return fabs(to_wide(value).re) + fabs(to_wide(value).im);
}

// A real type takes the real part.
template <class T>
__device__ inline void from_wide(T& to, Wide value) {
  narrow(to, Sum<T>(value.re));
}
template <class Real>
__device__ inline void from_wide(Complex<Real>& to, Wide value) {
  to = {Real(value.re), Real(value.im)};
}

}  // namespace ashlar
