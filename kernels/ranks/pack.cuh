// Gathers the items that a rank sends. A thread takes a word, and writes it straight to the host's pinned memory.
#pragma once

#include "common/items.cuh"

namespace ashlar {

// An item has `unit` words in each of the vectors, which are `step` words apart. In the target those lie together.
ASHLAR_KERNEL ashlar_pack_halo(const unsigned* source, const int* items, i64 words, i64 unit, i64 vectors, i64 step,
                               unsigned* target) {
  if (item() >= words) return;
  const i64 piece = item() / unit;
  target[item()] = source[piece % vectors * step + items[piece / vectors] * unit + item() % unit];
}

// Lists the rows whose last column is a ghost's, in any order. Without a list it only counts them.
ASHLAR_KERNEL ashlar_list_boundary_rows(const int* offsets, const int* columns, i64 rows, int first_ghost, int* list,
                                        int* count) {
  if (item() >= rows) return;
  const int end = offsets[item() + 1];
  if (end == offsets[item()] || columns[end - 1] < first_ghost) return;
  const int place = atomicAdd(count, 1);
  if (list) list[place] = item();
}

}  // namespace ashlar
