// Operations on whole vectors. A thread block takes tiles of 1,024 elements. A reduction leaves three sums
// for each thread block, which the host adds in order.
#pragma once

#include "common/dot.cuh"
#include "common/items.cuh"
#include "common/memory.cuh"

namespace ashlar {

// These mirror `Map` and `Reduction` in src/primitives/vectors/typed.rs.
enum class Map : int { Fill, Scale, Axpby, Multiply, Divide, Abs, Sqrt, Reciprocal, Minimum, Maximum };
enum class VectorSum : int { Dot, Sum, Norm, Norm1 };

template <class T>
struct ASHLAR_ARGUMENTS Vectors {
  alignas(16) Sum<T> alpha;
  alignas(16) Sum<T> beta;
  alignas(16) const T* x;  // null if it is not read, as is y
  const T* y;
  T* result;
  double* sums;  // three for each thread block of a reduction
  i64 length;
  int operation;
};

// A thread's items are this many, 256 apart.
constexpr int kThreadItems = 4;

// Calls `body` with the first place and the elements of each group of this thread's items. Elements past the
// end are zero.
template <class T, class Body>
__device__ inline void for_each_group(const Vectors<T>& p, Body body) {
  for (i64 first = i64(blockIdx.x) * 1024 + threadIdx.x; first < p.length; first += i64(gridDim.x) * 1024) {
    T x[kThreadItems] = {}, y[kThreadItems] = {};
#pragma unroll
    for (int i = 0; i < kThreadItems; ++i) {
      if (p.x && first + 256 * i < p.length) x[i] = p.x[first + 256 * i];
      if (p.y && first + 256 * i < p.length) y[i] = p.y[first + 256 * i];
    }
    Sum<T> wide_x[kThreadItems], wide_y[kThreadItems];
#pragma unroll
    for (int i = 0; i < kThreadItems; ++i) wide_x[i] = widen(x[i]), wide_y[i] = widen(y[i]);
    body(first, wide_x, wide_y);
  }
}

template <class Real>
__device__ inline Real absolute(Real value) {
  return fabs(value);
}
template <class Real>
__device__ inline Complex<Real> absolute(Complex<Real> value) {
  return {hypot(value.re, value.im), 0};
}

template <class Real>
__device__ inline Real square_root(Real value) {
  return sqrt(value);
}
// The root with no negative real part. src/arithmetic.rs has the same formula.
template <class Real>
__device__ inline Complex<Real> square_root(Complex<Real> value) {
  if (is_zero(value)) return {0, value.im};
  const double scale = magnitude(value) > 1 ? 0.5 : 0x1p30;
  const double re = value.re * scale * scale, im = value.im * scale * scale;
  const double larger = sqrt((fabs(re) + hypot(re, im)) / 2) / scale, smaller = fabs(value.im) / larger / 2;
  return {Real(re < 0 ? smaller : larger), Real(copysign(re < 0 ? larger : smaller, double(value.im)))};
}

// Either NaN is kept. Complex numbers have no order, and never come here.
template <class S>
__device__ inline S lesser_or_greater(S x, S y, bool wants_greater) {
  const double first = to_wide(x).re, second = to_wide(y).re;
  return first != first || (wants_greater ? first >= second : first <= second) ? x : y;
}

template <class T>
__device__ inline void map_element(const Vectors<T>& p, T& to, Sum<T> x, Sum<T> y) {
  switch (Map(p.operation)) {
    case Map::Fill:
      return narrow(to, p.alpha);
    case Map::Scale:
      return narrow(to, p.alpha * x);
    case Map::Axpby:
      return narrow(to, multiply_add(p.beta, y, p.alpha * x));
    case Map::Multiply:
      return narrow(to, x * y);
    case Map::Divide:
      return narrow(to, x / y);
    case Map::Abs:
      return narrow(to, absolute(x));
    case Map::Sqrt:
      return narrow(to, square_root(x));
    case Map::Reciprocal:
      return narrow(to, Sum<T>{1} / x);
    case Map::Minimum:
    case Map::Maximum:
      return narrow(to, lesser_or_greater(x, y, Map(p.operation) == Map::Maximum));
  }
}

template <class T>
ASHLAR_FAMILY(256)
vector_map(const Vectors<T>& p) {
  for_each_group(p, [&](i64 first, const auto& x, const auto& y) {
#pragma unroll
    for (int i = 0; i < kThreadItems; ++i) {
      if (first + 256 * i < p.length) map_element(p, p.result[first + 256 * i], x[i], y[i]);
    }
  });
}

// Blue's three sums of squares: of tiny, usual and huge numbers, the outer two scaled.
__device__ inline void add_to_norm(ProductSum<double> (&sums)[3], double value) {
  if (fabs(value) > 0x1p480) {
    sums[2].sum = fma(value * 0x1p-600, value * 0x1p-600, sums[2].sum);
  } else if (fabs(value) < 0x1p-480) {
    sums[0].sum = fma(value * 0x1p600, value * 0x1p600, sums[0].sum);
  } else {
    sums[1].sum = fma(value, value, sums[1].sum);
  }
}

template <class S>
__device__ inline void add_to_norm(ProductSum<double> (&sums)[3], const S (&values)[kThreadItems]) {
#pragma unroll
  for (const S& value : values) {
    add_to_norm(sums, to_wide(value).re);
    if (!is_zero(to_wide(value).im)) add_to_norm(sums, to_wide(value).im);
  }
}

// Every float is a usual number.
template <class S>
__device__ inline void add_to_norm(ProductSum<float> (&sums)[3], const S (&values)[kThreadItems]) {
  add_squares(sums[1], values);
}

template <class Real>
__device__ inline void add_to_sum(ProductSum<Real> (&sums)[3], const Real (&values)[kThreadItems]) {
  sums[0].template add<kThreadItems>([&](int i) { return values[i]; }, [](int) { return Real(1); });
}
template <class Real>
__device__ inline void add_to_sum(ProductSum<Real> (&sums)[3], const Complex<Real> (&values)[kThreadItems]) {
  sums[0].template add<kThreadItems>([&](int i) { return values[i].re; }, [](int) { return Real(1); });
  sums[1].template add<kThreadItems>([&](int i) { return values[i].im; }, [](int) { return Real(1); });
}

template <class T>
ASHLAR_FAMILY(256)
vector_reduce(const Vectors<T>& p) {
  PartSum<T> sums[3] = {};
  for_each_group(p, [&](i64, const auto& x, const auto& y) {
    switch (VectorSum(p.operation)) {
      case VectorSum::Dot:
        return add_dot(sums[0], sums[1], x, y);
      case VectorSum::Sum:
        return add_to_sum(sums, x);
      case VectorSum::Norm:
        return add_to_norm(sums, x);
      case VectorSum::Norm1: {
        Sum<T> moduli[kThreadItems];
#pragma unroll
        for (int i = 0; i < kThreadItems; ++i) moduli[i] = absolute(x[i]);
        return add_to_sum(sums, moduli);
      }
    }
  });
  double totals[3];
  sum_block(sums, totals);
  if (threadIdx.x == 0) memcpy(p.sums + 3 * blockIdx.x, totals, sizeof(totals));
}

template <class T>
struct ASHLAR_ARGUMENTS FiniteCopy {
  const T* source;
  T* target;
  i64 length;
};

// Infinities and NaNs become zeros.
template <class T>
ASHLAR_FAMILY(256)
copy_finite(const FiniteCopy<T>& p) {
  if (item() >= p.length) return;
  const T value = p.source[item()];
  p.target[item()] = isfinite(to_wide(value).re) && isfinite(to_wide(value).im) ? value : T{};
}

}  // namespace ashlar
