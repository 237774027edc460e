// Transposes the prolongator, as src/solvers/multigrid/restriction.rs describes.
#pragma once

#include "multigrid/nodes.cuh"

namespace ashlar {

// `order` has the place in P of each block of R.
ASHLAR_KERNEL ashlar_list_restriction(const int* order, const int* p_rows, const int* p_offsets, i64 blocks,
                                      int* columns, char* slots) {
  if (item() >= blocks) return;
  const int place = order[item()], node = p_rows[place];
  columns[item()] = node;
  slots[item()] = place - p_offsets[node];
}

ASHLAR_KERNEL ashlar_find_longest_row(const int* offsets, i64 rows, unsigned* longest) {
  const unsigned length = item() < rows ? offsets[item() + 1] - offsets[item()] : 0;
  raise_maxima(longest, length);
}

template <class T>
struct ASHLAR_ARGUMENTS AdjointBlocks {
  const T* source;
  const int* source_offsets;
  const int* columns;
  const char* slots;
  i64 count;          // values
  int height, width;  // of the target's blocks
  T* target;
};

// A thread takes a value.
template <class T>
ASHLAR_FAMILY(256)
gather_adjoints(const AdjointBlocks<T>& p) {
  if (item() >= p.count) return;
  const int size = p.height * p.width;
  const i64 block = size == 1 ? item() : item() / size;
  const i64 mirror = p.source_offsets[p.columns[block]] + p.slots[block];
  const int within = item() - block * size;
  const int mirror_within = size == 1 ? 0 : within % p.width * p.height + within / p.width;
  p.target[item()] = conjugate(p.source[mirror * size + mirror_within]);
}

}  // namespace ashlar
