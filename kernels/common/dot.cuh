// Inner products, summed to about double precision and in a fixed order.
//
// Doubles are summed as they are. GeForce cards run doubles at 1/64 of the rate of floats, so floats are
// summed in a pair of floats, with the error-free transformations of Dekker and Knuth. Only a thread block's
// total becomes a double. A thread adds its terms a few at a time, so that one test of their range serves
// them all.
#pragma once

#include "common/arithmetic.cuh"

namespace ashlar {

// The unevaluated sum of two floats, which has 48 bits.
struct FloatPair {
  float high, low;
};

// a + b, exactly. The intrinsics keep the compiler from fusing a product into these sums.
__device__ inline FloatPair two_sum(float a, float b) {
  const float high = __fadd_rn(a, b);
  const float from_b = __fsub_rn(high, a);
  const float from_a = __fsub_rn(high, from_b);
  return {high, __fadd_rn(__fsub_rn(a, from_a), __fsub_rn(b, from_b))};
}

__device__ inline FloatPair operator+(FloatPair a, FloatPair b) {
  const FloatPair sum = two_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

__device__ inline FloatPair exchange(FloatPair value, int distance) {
  return {exchange(value.high, distance), exchange(value.low, distance)};
}

// A sum of products of `Real`s.
template <class Real>
struct ProductSum;

template <>
struct ProductSum<double> {
  double sum;

  // Adds a(i) b(i) for each i below N.
  template <int N, class A, class B>
  __device__ void add(A a, B b) {
#pragma unroll
    for (int i = 0; i < N; ++i) sum = fma(a(i), b(i), sum);
  }

  __device__ ProductSum across_warp() const { return {sum_lanes(sum, kWarp)}; }
  __device__ double value() const { return sum; }
};

template <>
struct ProductSum<float> {
  FloatPair sum;
  double outliers;  // terms that floats cannot hold, with those that were added beside them

  // The range of a group's largest term. Below it, what underflows in the products' rounding errors could
  // matter. Above it, a warp's sum could overflow.
  static constexpr float kSmallest = 0x1p-100f, kLargest = 0x1p90f;

  template <int N, class A, class B>
  __device__ void add(A a, B b) {
    float largest = 0;
#pragma unroll
    for (int i = 0; i < N; ++i) largest = fmaxf(largest, fabsf(__fmul_rn(a(i), b(i))));
    if (__builtin_expect(largest < kSmallest || largest > kLargest, false) && !are_zeros<N>(a, b)) {
#pragma unroll
      for (int i = 0; i < N; ++i) outliers = fma(double(a(i)), double(b(i)), outliers);
      return;
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const float product = __fmul_rn(a(i), b(i));
      sum = sum + FloatPair{product, fmaf(a(i), b(i), -product)};
    }
    // The low part stays small, so the error does not grow with the square of the number of terms.
    sum = two_sum(sum.high, sum.low);
  }

  // Zeros are common, and need no doubles.
  template <int N, class A, class B>
  __device__ static bool are_zeros(A a, B b) {
    bool all = true;
#pragma unroll
    for (int i = 0; i < N; ++i) all &= (a(i) == 0) | (b(i) == 0);
    return all;
  }

  __device__ ProductSum across_warp() const {
    const bool has_outliers = __any_sync(kAllLanes, __double_as_longlong(outliers) != 0);
    return {sum_lanes(sum, kWarp), has_outliers ? sum_lanes(outliers, kWarp) : 0};
  }

  __device__ double value() const { return double(sum.high) + double(sum.low) + outliers; }
};

template <class T>
struct RealOf {
  using Type = Sum<T>;
};
template <class Real>
struct RealOf<Complex<Real>> {
  using Type = Real;
};

// What sums one part, real or imaginary, of products of T.
template <class T>
using PartSum = ProductSum<typename RealOf<T>::Type>;

// Adds conj(a[i]) b[i], for each i, to the two parts of a sum.
template <class Real, int N>
__device__ inline void add_dot(ProductSum<Real>& re, ProductSum<Real>&, const Real (&a)[N], const Real (&b)[N]) {
  re.template add<N>([&](int i) { return a[i]; }, [&](int i) { return b[i]; });
}
template <class Real, int N>
__device__ inline void add_dot(ProductSum<Real>& re, ProductSum<Real>& im, const Complex<Real> (&a)[N],
                               const Complex<Real> (&b)[N]) {
  re.template add<2 * N>([&](int i) { return i % 2 ? a[i / 2].re : a[i / 2].im; },
                         [&](int i) { return i % 2 ? b[i / 2].re : b[i / 2].im; });
  im.template add<2 * N>([&](int i) { return i % 2 ? a[i / 2].re : -a[i / 2].im; },
                         [&](int i) { return i % 2 ? b[i / 2].im : b[i / 2].re; });
}

// Adds the squares of the magnitudes.
template <class Real, class S, int N>
__device__ inline void add_squares(ProductSum<Real>& sum, const S (&a)[N]) {
  ProductSum<Real> unused{};
  add_dot(sum, unused, a, a);
}

// Gives thread 0 of a thread block of 256 the totals of every thread's sums, added in a fixed order.
template <class Real, int N>
__device__ inline void sum_block(const ProductSum<Real> (&sums)[N], double (&totals)[N]) {
  __shared__ ProductSum<Real> warps[N][8];
  const int lane = threadIdx.x % kWarp;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const ProductSum<Real> sum = sums[i].across_warp();
    if (lane == 0) warps[i][threadIdx.x / kWarp] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= kWarp) return;
#pragma unroll
  for (int i = 0; i < N; ++i) totals[i] = sum_lanes(warps[i][lane % 8].value(), 8);
}

}  // namespace ashlar
