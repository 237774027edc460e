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
  narrow(p.values[entry], times(p.alpha, sum));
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

// Whether to look up each of a mask's `count` columns in the rows of B, because walking those would take much longer.
// The whole warp calls it.
__device__ inline bool prefers_lookups(const FactorPatterns& f, int row, int count) {
  // A search takes about as long as walking so many products.
  constexpr int kSearchCost = 4;
  const unsigned first = f.a_offsets[row], end = f.a_offsets[row + 1];
  i64 products = 0;
  for (unsigned entry = first + threadIdx.x % kWarp; entry < end; entry += kWarp)
    products += f.b_offsets[f.a_columns[entry] + 1] - f.b_offsets[f.a_columns[entry]];
  return sum_lanes(products, kWarp) > i64(end - first) * count * kSearchCost;
}

// A lane takes each pair of an entry of A and a column of the mask, in the order of A's entries.
template <class T>
__device__ inline void add_by_lookups(const SparseProduct<T>& p, int row, const int* columns, int count, Sum<T>* sums) {
  const FactorPatterns& f = p.factors;
  const i64 pairs = i64(f.a_offsets[row + 1] - f.a_offsets[row]) * count;
  for (i64 first = 0; first < pairs; first += kWarp) {
    const i64 pair = min(first + threadIdx.x % kWarp, pairs - 1);
    const int a_entry = f.a_offsets[row] + pair / count, place = pair % count;
    const int k = f.a_columns[a_entry], end = f.b_offsets[k + 1];
    const int b_entry = lower_bound(f.b_columns, f.b_offsets[k], end, columns[place]);
    const bool is_found =
        first + threadIdx.x % kWarp < pairs && b_entry < end && f.b_columns[b_entry] == columns[place];
    add_in_rounds(sums + place, p.a_values[a_entry], is_found ? p.b_values[b_entry] : T{}, round_at(place, is_found));
  }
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
  if (p.is_masked && prefers_lookups(p.factors, row, count)) {
    add_by_lookups(p, row, columns, count, sums);
  } else {
    for_each_product(
        p.factors, row, {columns[0], columns[count - 1], p.is_masked || count < length}, {},
        [&](int a_entry, int b_entry) { return load_term(p, a_entry, b_entry); }, add);
  }

#pragma unroll 1
  for (int i = lane; i < count; i += kWarp) store_sum(p, start + i, sums[i]);
}

}  // namespace ashlar
