// The columns and the values of the rows of A B that have at most 128 products, in one pass.
//
// A warp takes a row and keeps its products in shared memory. It sorts their columns, and then adds them up
// in the order that spgemm/values.cuh does, so both give the same bits.
#pragma once

#include "spgemm/light.cuh"
#include "spgemm/values.cuh"

namespace ashlar {

template <class T>
ASHLAR_FAMILY(256)
spgemm_tiny(const SparseProduct<T>& p) {
  using S = Sum<T>;
  // Mirrored by `tiny_bytes` in src/ops/spgemm/cuda/values.rs.
  struct Scratch {
    S sums[kMostSorted];
    T a[kMostSorted], b[kMostSorted];
    int found[kMostSorted], columns[kMostSorted];
  };
  const i64 row = item() / kWarp;
  if (row >= p.tasks) return;
  const int lane = threadIdx.x % kWarp, work = p.products[row], start = p.offsets[row];
  if (work == 0 || work > kMostSorted) return;
  Scratch& s = reinterpret_cast<Scratch*>(shared_memory())[threadIdx.x / kWarp];

  int taken = 0;
  for_each_product(
      p.factors, row, {}, {}, [&](int a_entry, int b_entry) { return load_term(p, a_entry, b_entry); },
      [&](bool is_active, Term<T> term, int) {
        if (is_active) {
          s.found[taken + lane] = term.column;
          s.a[taken + lane] = term.a;
          s.b[taken + lane] = term.b;
        }
        taken += __popc(__ballot_sync(kAllLanes, is_active));
      });
  __syncwarp();
  const int count = sort_distinct(s.found, work, s.columns);
  for (int i = lane; count < work && i < count; i += kWarp) s.sums[i] = S{};
  __syncwarp();
#pragma unroll 1
  for (int first = 0; first < work; first += kWarp) {
    const int i = min(first + lane, work - 1), place = find_place(s.columns, count, s.found[i]);
    const bool is_active = first + lane < work;
    if (count < work) {
      add_in_rounds(s.sums + place, s.a[i], s.b[i], round_at(place, is_active));
    } else if (is_active) {
      s.sums[place] = multiply_add(widen(s.a[i]), widen(s.b[i]), S{});
    }
  }
  __syncwarp();
#pragma unroll 1
  for (int i = lane; i < count; i += kWarp) {
    __stcs(p.new_columns + start + i, s.columns[i]);
    store_sum(p, start + i, s.sums[i]);
  }
}

}  // namespace ashlar
