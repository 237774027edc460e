// Adds a batch of triplets to an assembled matrix. A thread takes one value of the batch.
//
// The first triplet of the batch that belongs to a block adds all of them, in their order. So no two threads write one
// value, and the bits are those of the host's loop in src/ops/assembly/batch.rs.
#pragma once

#include "common/element.cuh"
#include "common/items.cuh"

namespace ashlar {

// `order` has the triplets sorted by block, and `starts` each block's first. A skipped triplet's block is negative.
ASHLAR_KERNEL ashlar_add_batch(const void* batch, i64 first, i64 count, i64 block_size, const int* block_of_triplet,
                               const int* order, const int* starts, ElementTag type, void* values) {
  if (item() >= count * block_size) return;
  const i64 own = item() / block_size, within = item() - own * block_size;
  const int block = block_of_triplet[first + own];
  if (block < 0) return;
  const int end = starts[block + 1], start = lower_bound(order, starts[block], end, first);
  if (order[start] != first + own) return;
  with_scalar(type, [&](auto zero) {
    using T = decltype(zero);
    T& value = static_cast<T*>(values)[block * block_size + within];
    Sum<T> sum = widen(value);
    for (int i = start; i < end && order[i] < first + count; ++i)
      sum = sum + widen(static_cast<const T*>(batch)[(order[i] - first) * block_size + within]);
    narrow(value, sum);
  });
}

}  // namespace ashlar
