// The values of A B at its own sorted pattern, where there are many rows and all are short.
//
// A group of a few lanes takes a row, and keeps its columns and sums in shared memory. Those of a warp's groups are
// interleaved, so that groups never meet in a bank. The lanes take neighbouring entries of one row of B, so they never
// meet in a sum either. The order of each sum follows from the patterns alone.
#pragma once

#include "common/memory.cuh"
#include "spgemm/products.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS GroupProduct {
  FactorPatterns factors;
  const T* a_values;
  const T* b_values;
  const int* offsets;
  const int* columns;
  T* values;
  i64 rows;
  int capacity;  // no row is longer; it is a multiple of 4
  int lanes_log2;
};

template <class T>
ASHLAR_FAMILY(256)
spgemm_groups(const GroupProduct<T>& p) {
  // So many rows of B are loaded and searched for in step, so that their waits overlap.
  constexpr int kRowsInFlight = 4;
  using S = Sum<T>;
  const FactorPatterns& f = p.factors;
  const int lanes = 1 << p.lanes_log2, groups = kWarp >> p.lanes_log2;
  const int lane = threadIdx.x & (lanes - 1), group = threadIdx.x % kWarp >> p.lanes_log2;
  const i64 row = min(item() >> p.lanes_log2, p.rows), next_row = min(row + 1, p.rows);
  const int start = p.offsets[row], count = p.offsets[next_row] - start;
  const unsigned a_first = f.a_offsets[row], a_end = f.a_offsets[next_row];

  char* const memory = shared_memory() + threadIdx.x / kWarp * groups * p.capacity * (sizeof(S) + sizeof(int));
  S* const sums = reinterpret_cast<S*>(memory) + group;
  int* const columns = reinterpret_cast<int*>(memory + groups * p.capacity * sizeof(S)) + group;
#pragma unroll 4
  for (int i = lane; i < count; i += lanes) {
    columns[i * groups] = p.columns[start + i];
    sums[i * groups] = S{};
  }
  __syncwarp();

  // Places and steps count in the interleaved arrays.
  const int last = max(count - 1, 0) * groups, first_step = 1 << (31 - __clz(last | groups));
  for (unsigned first = a_first; __any_sync(kAllLanes, first < a_end); first += kRowsInFlight) {
    unsigned entries[kRowsInFlight], ends[kRowsInFlight];
    T a[kRowsInFlight];
#pragma unroll
    for (int i = 0; i < kRowsInFlight; ++i) {
      const bool exists = first + i < a_end;
      const int* const span = f.b_offsets + (exists ? f.a_columns[first + i] : 0);
      a[i] = exists ? p.a_values[first + i] : T{};
      entries[i] = span[0] + lane;
      ends[i] = exists ? span[1] : 0;
    }
    while (true) {
      int wanted[kRowsInFlight], places[kRowsInFlight] = {};
      T b[kRowsInFlight];
      bool has_any = false;
#pragma unroll
      for (int i = 0; i < kRowsInFlight; ++i) {
        const bool exists = entries[i] < ends[i];
        wanted[i] = exists ? f.b_columns[entries[i]] : -1;
        b[i] = exists ? p.b_values[entries[i]] : T{};
        entries[i] += lanes;
        has_any |= exists;
      }
      if (!__any_sync(kAllLanes, has_any)) break;
#pragma unroll 1
      for (int step = first_step; step >= groups; step /= 2) {
#pragma unroll
        for (int i = 0; i < kRowsInFlight; ++i) {
          const int probe = min(places[i] + step, last);
          places[i] = columns[probe] <= wanted[i] ? probe : places[i];
        }
      }
#pragma unroll
      for (int i = 0; i < kRowsInFlight; ++i) {
        if (wanted[i] >= 0) sums[places[i]] = multiply_add(widen(a[i]), widen(b[i]), sums[places[i]]);
        __syncwarp();
      }
    }
  }
#pragma unroll 4
  for (int i = lane; i < count; i += lanes) narrow(p.values[start + i], sums[i * groups]);
}

}  // namespace ashlar
