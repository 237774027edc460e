// The passes over vectors that Krylov methods are made of, as src/solvers/krylov/pass.rs states them.
//
// Vectors are aligned, and padded with zeros to whole runs of 32 bytes. A thread takes every so many runs.
// Each thread block leaves its sums in `partials`; the last to arrive adds them in a fixed order and applies
// the pass's rule.
#pragma once

#include "common/dot.cuh"
#include "common/items.cuh"
#include "common/memory.cuh"
#include "common/overlap.cuh"
#include "krylov/rules.cuh"

namespace ashlar {

// Mirrors `Pass`. Any vector may be null.
template <class T>
struct Pass {
  T* x;
  const T* u;
  T* y;
  const T* w;
  const T* s;
  const T* t;
  const T* d;
  T* z;
  Scalars* scalars;
  double* partials;
  i64 length;
  Slot a, b, c, e;
  Rule rule;
  int writes_y, scales_w, always;
  int count, adds, line;  // passes over a basis, which is `w`
};

// Two pieces of 16 bytes. A warp's first pieces are contiguous, and so are its second.
template <class T>
struct Pieces {
  static constexpr int kPiece = 16 / sizeof(T), kCount = 2 * kPiece;
  Run<T, kPiece> halves[2] = {};

  __device__ T& operator[](int i) { return halves[i / kPiece].at[i % kPiece]; }

  // The elements, as the array that sums take.
  __device__ void copy_to(T (&to)[kCount]) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) to[i] = (*this)[i];
  }

  __device__ Pieces(const T* from, i64 first, i64 length) {
    if (!from) return;
    load_run(halves[0], from + first);
    if (first + 256 * kPiece < length) load_run(halves[1], from + first + 256 * kPiece);
  }

  __device__ void store(T* to, i64 first, i64 length) const {
    store_run(to + first, halves[0]);
    if (first + 256 * kPiece < length) store_run(to + first + 256 * kPiece, halves[1]);
  }

  template <class Body>
  __device__ static void for_each(i64 length, Body body) {
    for (i64 first = (i64(blockIdx.x) * 512 + threadIdx.x) * kPiece; first < length;
         first += i64(gridDim.x) * 512 * kPiece)
      body(first);
  }
};

// Waits for earlier kernels, and says whether the pass is to run.
template <class T>
__device__ inline bool begin_pass(const Pass<T>& p) {
  admit_next_kernel();
  await_earlier_kernels();
  return p.always || p.scalars->status == Status::Running;
}

// Whether every other thread block's thread 0 has left its sums.
__device__ inline bool is_last_block(Scalars& scalars) {
  bool is_last = false;
  if (threadIdx.x == 0) {
    const unsigned last = gridDim.x * gridDim.y - 1;
    __threadfence();
    is_last = atomicInc(&scalars.arrived, last) == last;
    __threadfence();
  }
  return __syncthreads_or(is_last);
}

// `own` holds this thread's share of a sum of squares, and then of both parts of an inner product.
template <class T>
__device__ inline void end_pass(const Pass<T>& p, const PartSum<T> (&own)[3]) {
  if (p.rule == Rule::None) return;
  double sums[3];
  sum_block(own, sums);
  if (gridDim.x > 1) {
    for (int i = 0; i < 3 && threadIdx.x == 0; ++i) p.partials[i * gridDim.x + blockIdx.x] = sums[i];
    if (!is_last_block(*p.scalars)) return;
    ProductSum<double> blocks[3] = {};
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
#pragma unroll
      for (int i = 0; i < 3; ++i) blocks[i].sum += __ldcg(p.partials + i * gridDim.x + block);
    }
    sum_block(blocks, sums);
  }
  if (threadIdx.x == 0) apply_rule(*p.scalars, p.rule, p.line, sums[0], {sums[1], sums[2]});
}

template <class T>
__device__ inline void krylov_update(const Pass<T>& p) {
  using P = Pieces<T>;
  if (!begin_pass(p)) return;
  T a, b, c, e;
  from_wide(a, p.scalars->slots[p.a]);
  from_wide(b, p.scalars->slots[p.b]);
  from_wide(c, p.scalars->slots[p.c]);
  from_wide(e, p.scalars->slots[p.e]);
  PartSum<T> sums[3] = {};
  P::for_each(p.length, [&](i64 first) {
    P x(p.x, first, p.length), u(p.u, first, p.length), y(p.y, first, p.length), w(p.w, first, p.length),
        other(p.s ? p.s : p.t, first, p.length), d(p.d, first, p.length);
#pragma unroll
    for (int i = 0; i < P::kCount; ++i) {
      x[i] = multiply_add(a, u[i], x[i]);
      if (p.writes_y) y[i] = multiply_add(c, p.scales_w ? d[i] * w[i] : w[i], b * y[i]);
      if (p.s) y[i] = multiply_add(e, other[i], y[i]);
      d[i] = p.d ? d[i] * y[i] : y[i];
    }
    if (p.x) x.store(p.x, first, p.length);
    if (p.writes_y) y.store(p.y, first, p.length);
    if (p.z) d.store(p.z, first, p.length);
    if (p.rule == Rule::None) return;
    T left[P::kCount], right[P::kCount];
    y.copy_to(left);
    add_squares(sums[0], left);
#pragma unroll
    for (int i = 0; i < P::kCount; ++i) left[i] = p.t ? other[i] : y[i], right[i] = p.t ? y[i] : d[i];
    add_dot(sums[1], sums[2], left, right);
  });
  end_pass(p, sums);
}

// The grid's second dimension takes the basis four vectors at a time.
template <class T>
__device__ inline void krylov_project(const Pass<T>& p) {
  using P = Pieces<T>;
  if (!begin_pass(p)) return;
  const int own = 4 * blockIdx.y;
  PartSum<T> dots[8] = {};
  Wide* const partials = reinterpret_cast<Wide*>(p.partials);
  P::for_each(p.length, [&](i64 first) {
    const auto basis = [&](int k) {
      return P(own + k < p.count ? p.w + (own + k) * p.length : nullptr, first, p.length);
    };
    P y(p.y, first, p.length), v[4] = {basis(0), basis(1), basis(2), basis(3)};
    T left[P::kCount], right[P::kCount];
    y.copy_to(right);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      v[k].copy_to(left);
      add_dot(dots[2 * k], dots[2 * k + 1], left, right);
    }
  });
  double sums[8];
  sum_block(dots, sums);
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    if (threadIdx.x == 0 && own + k < p.count)
      partials[i64(own + k) * gridDim.x + blockIdx.x] = {sums[2 * k], sums[2 * k + 1]};
  }
  if (!is_last_block(*p.scalars)) return;
  for (int k = threadIdx.x / kWarp; k < p.count; k += blockDim.x / kWarp) {
    Wide sum{};
    for (unsigned block = threadIdx.x % kWarp; block < gridDim.x; block += kWarp) {
      const double2 part = __ldcg(reinterpret_cast<const double2*>(partials + i64(k) * gridDim.x + block));
      sum = sum + Wide{part.x, part.y};
    }
    sum = sum_lanes(sum, kWarp);
    if (threadIdx.x % kWarp > 0) continue;
    Wide& entry = p.scalars->array(3 + p.count, p.line)[k];
    entry = p.adds ? entry + sum : sum;
    p.scalars->array(0, p.line)[k] = sum;
  }
}

template <class T>
__device__ inline void krylov_subtract(const Pass<T>& p) {
  using P = Pieces<T>;
  if (!begin_pass(p)) return;
  PartSum<T> sums[3] = {};
  P::for_each(p.length, [&](i64 first) {
    P y(p.y, first, p.length);
#pragma unroll 4
    for (int k = 0; k < p.count; ++k) {
      P v(p.w + k * p.length, first, p.length);
      T factor;
      from_wide(factor, -p.scalars->array(0, p.line)[k]);
#pragma unroll
      for (int i = 0; i < P::kCount; ++i) y[i] = multiply_add(factor, v[i], y[i]);
    }
    y.store(p.y, first, p.length);
    T values[P::kCount];
    y.copy_to(values);
    add_squares(sums[0], values);
  });
  end_pass(p, sums);
}

}  // namespace ashlar
