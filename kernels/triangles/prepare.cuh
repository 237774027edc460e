// From a list of edges to a clean graph. A thread takes one item; threads meet only in integer atomics.
// src/graph/ has the same steps on the host.
#pragma once

#include "common/element.cuh"
#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

// Signed ids in the order of unsigned ones.
__device__ inline u64 unsigned_id(i64 id) { return u64(id) ^ 1ull << 63; }

// `bounds` is zeroed beforehand, and receives the complement of the least unsigned id, and the greatest.
ASHLAR_KERNEL ashlar_id_bounds(const i64* ids, i64 count, u64* bounds) {
  u64 found[2] = {};
  for (i64 i = item(); i < count; i += i64(gridDim.x) * blockDim.x) {
    found[0] = max(found[0], ~unsigned_id(ids[i]));
    found[1] = max(found[1], unsigned_id(ids[i]));
  }
  for (int end = 0; end < 2; ++end) {
    for (int distance = kWarp / 2; distance > 0; distance /= 2)
      found[end] = max(found[end], exchange(found[end], distance));
    if (threadIdx.x % kWarp == 0) atomicMax(bounds + end, found[end]);
  }
}

// Where ids lie close together, a table over their range ranks them.
ASHLAR_KERNEL ashlar_flag_ids(const i64* ids, i64 count, u64 least, int* table) {
  if (item() < count) table[ids[item()] - least] = 1;
}

ASHLAR_KERNEL ashlar_list_flagged(const int* ranks, i64 range, u64 least, i64* distinct) {
  if (item() < range && ranks[item() + 1] > ranks[item()]) distinct[ranks[item()]] = least + item();
}

ASHLAR_KERNEL ashlar_rank_by_table(const i64* ids, i64 count, u64 least, const int* ranks, int* numbers) {
  if (item() < count) numbers[item()] = ranks[ids[item()] - least];
}

// Otherwise they are sorted by the halves of their distance from the least.
ASHLAR_KERNEL ashlar_split_ids(const i64* ids, i64 count, u64 least, unsigned* low, unsigned* high) {
  if (item() >= count) return;
  low[item()] = ids[item()] - least;
  high[item()] = (ids[item()] - least) >> 32;
}

ASHLAR_KERNEL ashlar_flag_new_ids(const unsigned* low, const unsigned* high, i64 count, int* flags) {
  if (item() < count) flags[item()] = item() == 0 || low[item()] != low[item() - 1] || high[item()] != high[item() - 1];
}

ASHLAR_KERNEL ashlar_list_new_ids(const unsigned* low, const unsigned* high, i64 count, u64 least, const int* ranks,
                                  i64* distinct) {
  if (item() < count && ranks[item() + 1] > ranks[item()])
    distinct[ranks[item()]] = least + (u64(high[item()]) << 32 | low[item()]);
}

ASHLAR_KERNEL ashlar_rank_by_search(const i64* ids, i64 count, const i64* distinct, i64 vertices, int* numbers) {
  if (item() >= count) return;
  int place = 0;
  for (int span = vertices; span > 1; span -= span / 2)
    place += distinct[place + span / 2] <= ids[item()] ? span / 2 : 0;
  numbers[item()] = place;
}

// Makes a loop of each entry whose value is zero.
ASHLAR_KERNEL ashlar_drop_zeros(const void* values, i64 count, ElementTag type, const int* columns, int* rows) {
  if (item() >= count) return;
  with_scalar(type, [&](auto zero) {
    if (is_zero(widen(static_cast<const decltype(zero)*>(values)[item()]))) rows[item()] = columns[item()];
  });
}

// Puts each edge in the lower triangle, under the vertices' `ranks` if there are any. Loops go to a spare
// row.
ASHLAR_KERNEL ashlar_fold_edges(const int* sources, const int* targets, i64 count, const int* ranks, i64 spare_row,
                                int* rows, int* columns) {
  if (item() >= count) return;
  const int a = ranks ? ranks[sources[item()]] : sources[item()], b = ranks ? ranks[targets[item()]] : targets[item()];
  rows[item()] = a == b ? spare_row : max(a, b);
  columns[item()] = a == b ? 0 : min(a, b);
}

// `degrees` is zeroed beforehand.
ASHLAR_KERNEL ashlar_count_degrees(const int* offsets, const int* columns, i64 vertices, i64 edges, int* degrees) {
  if (item() < vertices) atomicAdd(degrees + item(), offsets[item() + 1] - offsets[item()]);
  if (item() < edges) atomicAdd(degrees + columns[item()], 1);
}

// Keys that put high degrees first.
ASHLAR_KERNEL ashlar_degree_keys(const int* degrees, i64 vertices, int* keys) {
  if (item() < vertices) keys[item()] = vertices - 1 - degrees[item()];
}

ASHLAR_KERNEL ashlar_invert_order(const int* order, i64 count, int* ranks) {
  if (item() < count) ranks[order[item()]] = item();
}

}  // namespace ashlar
