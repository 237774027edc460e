// The columns of the light rows of A B. A warp takes a row. It sorts up to 128 products in registers, and
// otherwise drops repeats in a hash table in shared memory. The result does not depend on the order of
// arrival.
#pragma once

#include "common/memory.cuh"
#include "common/warp_sort.cuh"
#include "spgemm/bins.cuh"

namespace ashlar {

// Sorts up to 32 N columns, and counts the distinct ones. With `columns`, it writes them there.
template <int N>
__device__ inline int sort_distinct(const int* found, int count, int* columns) {
  const int lane = threadIdx.x % kWarp;
  int values[N], distinct = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) values[i] = i * kWarp + lane < count ? found[i * kWarp + lane] : kNoColumn;
  __syncwarp();
  sort_in_registers(values);
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const int before = shuffle(lane < kWarp - 1 ? values[i] : i > 0 ? values[i - 1] : -1, lane - 1);
    const bool is_new = values[i] != before && values[i] != kNoColumn;
    const unsigned firsts = __ballot_sync(kAllLanes, is_new);
    if (columns && is_new) columns[distinct + __popc(firsts & ((1u << lane) - 1))] = values[i];
    distinct += __popc(firsts);
  }
  return distinct;
}

__device__ inline int sort_distinct(const int* found, int count, int* columns) {
  if (count <= kWarp) return sort_distinct<1>(found, count, columns);
  return count <= 2 * kWarp ? sort_distinct<2>(found, count, columns) : sort_distinct<4>(found, count, columns);
}

// Sorts runs of distinct columns. A column's place is then the number of smaller ones in each run.
__device__ inline void write_merged(int* found, int count, int* columns) {
  for (int run = 0; run < count; run += kMostSorted)
    sort_distinct<4>(found + run, min(count - run, kMostSorted), found + run);
  __syncwarp();
  for (int i = threadIdx.x % kWarp; i < count; i += kWarp) {
    int place = 0;
    for (int run = 0; run < count; run += kMostSorted)
      place += lower_bound(found, run, min(run + kMostSorted, count), found[i]) - run;
    columns[place] = found[i];
  }
}

// Puts a row's columns, of which there are at most `bound`, in a table, and counts them. With `kPacks` they
// end up at its front.
template <bool kPacks>
__device__ inline int hash_columns(const FactorPatterns& f, int row, int bound, int* table) {
  const int lane = threadIdx.x % kWarp, shift = __clz(max(2 * bound, 128) - 1), size = 1u << (32 - shift);
  for (int i = lane; i < size / 4; i += kWarp) reinterpret_cast<int4*>(table)[i] = {-1, -1, -1, -1};
  __syncwarp();
  int count = 0;
  const auto insert = [&](bool is_active, int column, int) {
    unsigned slot = column * 0x9e3779b1u >> shift;
    // Most products repeat a column, and a load finds that for a fraction of an atomic's price.
    for (int held = table[slot]; __any_sync(kAllLanes, is_active = is_active && held != column); held = table[slot]) {
      __syncwarp();
      if (is_active && held == -1) {
        held = atomicCAS(table + slot, -1, column);
        count += held == -1;
        is_active = held != -1 && held != column;
      }
      slot = (slot + 1) & (size - 1);
      __syncwarp();
    }
  };
  for_each_product(f, row, {}, {}, [&](int, int b_entry) { return f.b_columns[b_entry]; }, insert);
  for (int first = 0, kept = 0; kPacks && first < size; first += kWarp) {
    const int held = table[first + lane];
    const unsigned holders = __ballot_sync(kAllLanes, held != -1);
    __syncwarp();
    if (held != -1) table[kept + __popc(holders & ((1u << lane) - 1))] = held;
    kept += __popc(holders);
  }
  return sum_lanes(count, kWarp);
}

// A warp has `slots` of shared memory: a power of two, at least 128, and twice any row's columns. The
// result is the columns if it `kLists`, and otherwise each row's count. Rows of under `least_work` products are left
// out.
template <bool kLists>
__device__ inline void light_rows(const FactorPatterns& f, const int* products, i64 rows, int slots, int least_work,
                                  const int* offsets, int* result) {
  const i64 row = item() / kWarp;
  if (row >= rows) return;
  const int lane = threadIdx.x % kWarp, work = products[row], start = kLists ? offsets[row] : 0;
  if (work < least_work || work > kMostLightProducts) return;
  int* const table = reinterpret_cast<int*>(shared_memory()) + threadIdx.x / kWarp * slots;
  int count = 0;
  if (work <= kMostSorted) {
    for_each_product(
        f, row, {}, {}, [&](int, int b_entry) { return f.b_columns[b_entry]; },
        [&](bool is_active, int column, int) {
          if (is_active) table[count + lane] = column;
          count += __popc(__ballot_sync(kAllLanes, is_active));
        });
  } else {
    count = hash_columns<kLists>(f, row, kLists ? offsets[row + 1] - start : work, table);
  }
  __syncwarp();
  if constexpr (kLists) {
    if (count > kMostSorted) return write_merged(table, count, result + start);
    sort_distinct(table, count, result + start);
  } else {
    if (work <= kMostSorted) count = sort_distinct(table, count, nullptr);
    if (lane == 0) result[row] = count;
  }
}

ASHLAR_KERNEL ashlar_count_light(FactorPatterns factors, const int* products, i64 rows, i64 slots, int* counts) {
  light_rows<false>(factors, products, rows, slots, 0, nullptr, counts);
}

ASHLAR_KERNEL ashlar_list_light(FactorPatterns factors, const int* products, i64 rows, i64 slots, i64 least_work,
                                const int* offsets, int* columns) {
  light_rows<true>(factors, products, rows, slots, least_work, offsets, columns);
}

}  // namespace ashlar
