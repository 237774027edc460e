// The fused vector operations that Krylov methods are made of. src/solvers/krylov/fused/mod.rs states each.
//
// Vectors are aligned, and padded with zeros to whole runs of 32 bytes. A thread takes every so many runs. The
// order of every sum depends on the length and the grid alone. Every right-hand side has a vector of its own in
// each operand, except that all share a diagonal.
//
// A kernel's grid has as many thread blocks on each multiprocessor as its launch bounds name, and at most one for each
// tile. The bounds must name all that fit: with room for another, an overlapped launch spreads them unevenly.
#pragma once

#include "common/items.cuh"
#include "common/memory.cuh"
#include "solvers/scalars.cuh"

namespace ashlar {

// Two pieces of 16 bytes. A warp's first pieces are contiguous, and so are its second.
template <class T>
struct Pieces {
  static constexpr int kPiece = 16 / sizeof(T), kCount = 2 * kPiece;
  Run<T, kPiece> halves[2] = {};

  __device__ T& operator[](int i) { return halves[i / kPiece].at[i % kPiece]; }

  // The elements, as the array that sums take.
  __device__ Run<T, kCount> joined() {
    Run<T, kCount> all;
#pragma unroll
    for (int i = 0; i < kCount; ++i) all.at[i] = (*this)[i];
    return all;
  }

  // A null vector gives zeros.
  __device__ void load(const T* from, i64 first, i64 length) {
    *this = {};
    if (!from) return;
    load_run(halves[0], from + first);
    if (first + 256 * kPiece < length) load_run(halves[1], from + first + 256 * kPiece);
  }

  __device__ void store(T* to, i64 first, i64 length) const {
    store_run(to + first, halves[0]);
    if (first + 256 * kPiece < length) store_run(to + first + 256 * kPiece, halves[1]);
  }
};

// A pass finds the end of the one before it still in the L2 cache. Products and updates go forwards, so the passes that
// follow them go backwards. On an H200 that saves 2% of an iteration of conjugate gradients.
enum class Order { Forwards, Backwards };

// Calls `load(first)` and then `work(first, coefficients)` for each of this thread's runs. Says whether the step ran.
template <class T, Order kOrder = Order::Forwards, class Load, class Work>
__device__ inline bool run_step(const KrylovStep& step, Load load, Work work) {
  constexpr int kTile = 512 * Pieces<T>::kPiece;
  const int tiles = (step.length + kTile - 1) / kTile;
  const auto first_of = [&](int turn) {
    const int tile = kOrder == Order::Forwards ? turn : tiles - 1 - turn;
    return i64(tile) * kTile + threadIdx.x * Pieces<T>::kPiece;
  };
  const i64 start = first_of(blockIdx.x);
  const bool has_first_run = start < step.length;
  T coefficients[kMostCoefficients];
  const auto start_loads = [&] {
    if (has_first_run) load(start);
  };
  if (!begin_step(step, coefficients, start_loads)) return false;
  if (has_first_run) work(start, coefficients);
  for (int turn = blockIdx.x + gridDim.x; turn < tiles; turn += gridDim.x) {
    const i64 first = first_of(turn);
    if (first >= step.length) break;
    load(first);
    work(first, coefficients);
  }
  return true;
}

template <class T>
struct ASHLAR_ARGUMENTS KrylovDot {
  KrylovStep step;
  const T* x;
  const T* y;
};

// The sums are x* x and x* y.
template <class T>
ASHLAR_FAMILY(256, 4)
krylov_dot(const KrylovDot<T>& p) {
  const i64 length = p.step.length;
  Pieces<T> x, y;
  PartSum<T> sums[3] = {};
  const auto load = [&](i64 first) {
    x.load(own_vector(p.step, p.x), first, length);
    y.load(own_vector(p.step, p.y), first, length);
  };
  const auto work = [&](i64, const T*) {
    const auto left = x.joined(), right = y.joined();
    add_squares(sums[0], left.at);
    add_dot(sums[1], sums[2], left.at, right.at);
  };
  if (run_step<T, Order::Backwards>(p.step, load, work)) store_sums(p.step, sums);
}

// Every vector but y may be null.
template <class T>
struct ASHLAR_ARGUMENTS KrylovUpdate {
  KrylovStep step;
  T* y;
  const T* u;
  const T* v;
  const T* diagonal;
  T* scaled;
  const T* other;
  Flag reads_y, has_sums, other_is_weights;
};

// y = c0 y + c1 u + c2 v, and scaled = diagonal y. The sums are y* y, and other* y or else y* scaled. Weights
// multiply y in the first sum alone.
template <class T>
ASHLAR_FAMILY(256, 3)
krylov_update(const KrylovUpdate<T>& p) {
  const i64 length = p.step.length;
  Pieces<T> y, u, v, scaled, other;
  PartSum<T> sums[3] = {};
  const auto load = [&](i64 first) {
    y.load(p.reads_y ? own_vector(p.step, p.y) : nullptr, first, length);
    u.load(own_vector(p.step, p.u), first, length);
    v.load(own_vector(p.step, p.v), first, length);
    scaled.load(p.diagonal, first, length);
    other.load(own_vector(p.step, p.other), first, length);
  };
  const auto work = [&](i64 first, const T* c) {
#pragma unroll
    for (int i = 0; i < Pieces<T>::kCount; ++i) {
      y[i] = multiply_add(c[1], u[i], c[0] * y[i]);
      if (p.v) y[i] = multiply_add(c[2], v[i], y[i]);
      scaled[i] = p.diagonal ? scaled[i] * y[i] : y[i];
      if (!p.other) other[i] = y[i];
    }
    y.store(own_vector(p.step, p.y), first, length);
    if (p.scaled) scaled.store(own_vector(p.step, p.scaled), first, length);
    if (!p.has_sums) return;
    if (p.other_is_weights) {
#pragma unroll
      for (int i = 0; i < Pieces<T>::kCount; ++i) {
        const T weight = other[i];
        other[i] = y[i];
        y[i] = weight * y[i];
      }
    }
    const auto values = y.joined(), left = other.joined(), right = scaled.joined();
    add_squares(sums[0], values.at);
    add_dot(sums[1], sums[2], left.at, right.at);
  };
  if (run_step<T>(p.step, load, work) && p.has_sums) store_sums(p.step, sums);
}

template <class T>
struct ASHLAR_ARGUMENTS KrylovAdvance {
  KrylovStep step;
  T* x;
  T* direction;
  const T* z;
  const T* diagonal;  // null for ones
};

// x += c0 direction, and then direction = diagonal z + c1 direction.
template <class T>
ASHLAR_FAMILY(256, 4)
krylov_advance(const KrylovAdvance<T>& p) {
  const i64 length = p.step.length;
  Pieces<T> x, direction, z, diagonal;
  const auto load = [&](i64 first) {
    x.load(own_vector(p.step, p.x), first, length);
    direction.load(own_vector(p.step, p.direction), first, length);
    z.load(own_vector(p.step, p.z), first, length);
    diagonal.load(p.diagonal, first, length);
  };
  const auto work = [&](i64 first, const T* c) {
#pragma unroll
    for (int i = 0; i < Pieces<T>::kCount; ++i) {
      x[i] = multiply_add(c[0], direction[i], x[i]);
      direction[i] = multiply_add(c[1], direction[i], p.diagonal ? diagonal[i] * z[i] : z[i]);
    }
    x.store(own_vector(p.step, p.x), first, length);
    direction.store(own_vector(p.step, p.direction), first, length);
  };
  run_step<T, Order::Backwards>(p.step, load, work);
}

template <class T>
struct ASHLAR_ARGUMENTS KrylovProject {
  KrylovStep step;
  const T* basis;  // `count` operands, end to end
  const T* y;
  int count;
};

// The results are basis* y. The grid's second dimension takes the basis four vectors at a time.
template <class T>
ASHLAR_FAMILY(256, 3)
krylov_project(const KrylovProject<T>& p) {
  const i64 length = p.step.length;
  const int own = 4 * blockIdx.y;
  const T* const basis = own_vector(p.step, p.basis);
  Pieces<T> y, v[4];
  PartSum<T> dots[8] = {};
  const auto load = [&](i64 first) {
    y.load(own_vector(p.step, p.y), first, length);
#pragma unroll
    for (int k = 0; k < 4; ++k)
      v[k].load(own + k < p.count ? basis + (own + k) * length * gridDim.z : nullptr, first, length);
  };
  const auto work = [&](i64, const T*) {
    const auto right = y.joined();
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const auto left = v[k].joined();
      add_dot(dots[2 * k], dots[2 * k + 1], left.at, right.at);
    }
  };
  if (!run_step<T>(p.step, load, work)) return;
  double sums[8];
  sum_block(dots, sums);
  Wide* const partials = own_partials(p.step);
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    if (threadIdx.x == 0 && own + k < p.count)
      partials[i64(own + k) * gridDim.x + blockIdx.x] = {sums[2 * k], sums[2 * k + 1]};
  }
  if (!is_last_block(p.step)) return;
  for (int k = threadIdx.x / kWarp; k < p.count; k += blockDim.x / kWarp) {
    Wide sum{};
    for (unsigned block = threadIdx.x % kWarp; block < gridDim.x; block += kWarp)
      sum = sum + load_scalar(partials + i64(k) * gridDim.x + block);
    sum = sum_lanes(sum, kWarp);
    if (threadIdx.x % kWarp == 0) *own_slot(p.step.scalars, p.step.results + k) = sum;
  }
}

template <class T>
struct ASHLAR_ARGUMENTS KrylovSubtract {
  KrylovStep step;
  const T* basis;  // `count` operands, end to end
  T* y;
  int count;
  int weights;  // the slot of the first vector's
};

// y -= basis times the weights. The sum is y* y. A vector whose weight is zero need not be finite.
template <class T>
ASHLAR_FAMILY(256, 3)
krylov_subtract(const KrylovSubtract<T>& p) {
  const i64 length = p.step.length;
  Pieces<T> y;
  PartSum<T> sums[3] = {};
  const auto load = [&](i64 first) { y.load(own_vector(p.step, p.y), first, length); };
  const auto work = [&](i64 first, const T*) {
#pragma unroll 4
    for (int k = 0; k < p.count; ++k) {
      Pieces<T> v;
      v.load(own_vector(p.step, p.basis) + k * length * gridDim.z, first, length);
      T weight;
      from_wide(weight, -*own_slot(p.step.scalars, p.weights + k));
#pragma unroll
      for (int i = 0; i < Pieces<T>::kCount; ++i) y[i] = is_zero(weight) ? y[i] : multiply_add(weight, v[i], y[i]);
    }
    y.store(own_vector(p.step, p.y), first, length);
    const auto values = y.joined();
    add_squares(sums[0], values.at);
  };
  if (run_step<T>(p.step, load, work)) store_sums(p.step, sums);
}

}  // namespace ashlar
