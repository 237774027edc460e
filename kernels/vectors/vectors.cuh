// Operations on whole vectors. A thread block takes tiles of 1,024 elements. A reduction leaves three sums
// for each thread block, which the host adds in order.
#pragma once

#include "common/arithmetic.cuh"
#include "common/element.cuh"
#include "common/items.cuh"

namespace ashlar {

// These mirror `Map` and `Reduction` in src/primitives/vectors/raw.rs, and `Arguments` in cuda.rs there.
enum class Map : int { Fill, Scale, Axpby, Multiply, Divide };
enum class VectorSum : int { Dot, Sum, Norm };

template <class T>
struct Vectors {
  alignas(16) Sum<T> alpha;
  alignas(16) Sum<T> beta;
  alignas(16) const T* x;  // null if it is not read, as is y
  const T* y;
  void* result;
  i64 length;
  int operation;
};

// Calls `body` with the place and the two elements of each of this thread's items. It loads four before it
// uses any.
template <class T, class Body>
__device__ inline void for_each_pair(const Vectors<T>& p, Body body) {
  for (i64 first = i64(blockIdx.x) * 1024 + threadIdx.x; first < p.length; first += i64(gridDim.x) * 1024) {
    T x[4] = {}, y[4] = {};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (p.x && first + 256 * i < p.length) x[i] = p.x[first + 256 * i];
      if (p.y && first + 256 * i < p.length) y[i] = p.y[first + 256 * i];
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (first + 256 * i < p.length) body(first + 256 * i, widen(x[i]), widen(y[i]));
    }
  }
}

template <class T>
__device__ inline void vector_map(const Vectors<T>& p) {
  for_each_pair(p, [&](i64 place, Sum<T> x, Sum<T> y) {
    T& to = static_cast<T*>(p.result)[place];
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
    }
  });
}

// Blue's three sums of squares: of tiny, usual and huge numbers, the outer two scaled.
__device__ inline void add_square(double (&sums)[3], double value) {
  if (fabs(value) > 0x1p480) {
    sums[2] = fma(value * 0x1p-600, value * 0x1p-600, sums[2]);
  } else if (fabs(value) < 0x1p-480) {
    sums[0] = fma(value * 0x1p600, value * 0x1p600, sums[0]);
  } else {
    sums[1] = fma(value, value, sums[1]);
  }
}

template <class T>
__device__ inline void vector_reduce(const Vectors<T>& p) {
  double sums[3] = {};
  Wide total{};
  for_each_pair(p, [&](i64, Sum<T> x, Sum<T> y) {
    if (VectorSum(p.operation) == VectorSum::Dot) return add_dot(total, x, y);
    if (VectorSum(p.operation) == VectorSum::Sum) return void(total = total + to_wide(x));
    add_square(sums, to_wide(x).re);
    if (!is_zero(to_wide(x).im)) add_square(sums, to_wide(x).im);
  });
  sums[0] += total.re;
  sums[1] += total.im;
  sum_block(sums);
  if (threadIdx.x == 0) memcpy(static_cast<double*>(p.result) + 3 * blockIdx.x, sums, sizeof(sums));
}

ASHLAR_KERNEL ashlar_convert_vector(const void* source, i64 from_type, i64 length, i64 to_type,
                                    void* target) {
  if (item() >= length) return;
  Wide value{};
  with_scalar(from_type,
              [&](auto zero) { value = to_wide(static_cast<const decltype(zero)*>(source)[item()]); });
  with_scalar(to_type, [&](auto zero) { from_wide(static_cast<decltype(zero)*>(target)[item()], value); });
}

}  // namespace ashlar
