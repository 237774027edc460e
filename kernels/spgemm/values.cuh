// The values of A B at given, sorted positions: its own pattern, or a mask.
//
// A warp takes a short row, or a piece of a long one, and keeps its columns and sums in shared memory.
// Products of one step that meet in a sum are added in the order of their lanes, so every sum runs in the
// order of A's entries, with no atomics.
#pragma once

#include "common/memory.cuh"
#include "spgemm/bins.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS SparseProduct {
  alignas(16) Sum<T> alpha;
  alignas(16) FactorPatterns factors;
  const T* a_values;
  const T* b_values;
  const int* offsets;
  const int* columns;
  int* new_columns;  // in their place, for spgemm/tiny.cuh
  T* values;
  const int* products;  // if given, rows with few are left to spgemm/tiny.cuh
  const int2* pieces;   // with none, a task is a row, and rows longer than the capacity are left out
  i64 tasks, capacity;
  Flag is_masked;
};

// Multiplying by a complex 1 would round an infinity into NaN.
template <class Real>
__device__ inline bool is_one(Real value) {
  return value == 1;
}
template <class Real>
__device__ inline bool is_one(Complex<Real> value) {
  return value.re == 1 && value.im == 0;
}

template <class T>
struct Term {
  int column;
  T a, b;
};

template <class T>
__device__ inline Term<T> load_term(const SparseProduct<T>& p, int a_entry, int b_entry) {
  return {p.factors.b_columns[b_entry], p.a_values[a_entry], p.b_values[b_entry]};
}

template <class T>
__device__ inline void store_sum(const SparseProduct<T>& p, int entry, Sum<T> sum) {
  narrow(p.values[entry], is_one(p.alpha) ? sum : p.alpha * sum);
}

// The last of `count` sorted columns that is not past `column`.
__device__ inline int find_place(const int* columns, int count, int column) {
  int place = 0;
  for (int span = count; span > 1; span -= span / 2) place += columns[place + span / 2] <= column ? span / 2 : 0;
  return place;
}

// The number of earlier active lanes with the same place, or -1 for an inactive lane.
__device__ inline int round_at(int place, bool is_active) {
  const unsigned same = __match_any_sync(kAllLanes, is_active ? place : -1);
  return is_active ? __popc(same & ((1u << threadIdx.x % kWarp) - 1)) : -1;
}

// Lanes with one sum add in different rounds. A negative round never comes.
template <class T>
__device__ inline void add_in_rounds(Sum<T>* sum, T a, T b, int round) {
  do {
    if (round-- == 0) *sum = multiply_add(widen(a), widen(b), *sum);
    __syncwarp();
  } while (__any_sync(kAllLanes, round >= 0));
}

template <class T>
ASHLAR_FAMILY(256)
spgemm_values(const SparseProduct<T>& p) {
  using S = Sum<T>;
  const i64 task = item() / kWarp;
  if (task >= p.tasks) return;
  const int lane = threadIdx.x % kWarp, capacity = p.capacity, row = p.pieces ? p.pieces[task].x : task;
  const int row_start = p.offsets[row], length = p.offsets[row + 1] - row_start;
  const int start = p.pieces ? p.pieces[task].y : row_start, count = min(length - (start - row_start), capacity);
  if (length == 0 || (!p.pieces && length > capacity) || (p.products && p.products[row] <= kMostSorted)) return;

  S* const sums = reinterpret_cast<S*>(shared_memory() + threadIdx.x / kWarp * capacity * (sizeof(S) + sizeof(int)));
  int* const columns = reinterpret_cast<int*>(sums + capacity);
  for (int i = lane; i < count; i += kWarp) {
    columns[i] = __ldcs(p.columns + start + i);
    sums[i] = S{};
  }
  __syncwarp();

  const auto add = [&](bool is_active, Term<T> term, int owner) {
    const int place = find_place(columns, count, term.column);
    if (p.is_masked) is_active = is_active && columns[place] == term.column;
    // With few owners each gets a round, which is faster than matching places.
    constexpr int kFewOwners = 4;
    const int since_first = owner - __shfl_sync(kAllLanes, owner, 0);
    const bool has_few = __all_sync(kAllLanes, since_first < kFewOwners);
    add_in_rounds(sums + place, term.a, term.b, !has_few ? round_at(place, is_active) : is_active ? since_first : -1);
  };
  for_each_product(
      p.factors, row, {columns[0], columns[count - 1], p.is_masked || count < length}, {},
      [&](int a_entry, int b_entry) { return load_term(p, a_entry, b_entry); }, add);

#pragma unroll 1
  for (int i = lane; i < count; i += kWarp) store_sum(p, start + i, sums[i]);
}

}  // namespace ashlar
