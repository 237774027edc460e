// Finishes the block rows that were cut by tile edges.
//
// A thread takes one row of a block in one tile. If a cut row ends in that tile, the thread adds the
// tails that earlier tiles left for it, in an order fixed by their number, and then the tile's head.
#pragma once

#include "common/overlap.cuh"
#include "common/warp.cuh"
#include "spmv/product.cuh"

namespace ashlar {

template <class T>
ASHLAR_FAMILY(256)
spmv_carries(const Product<T>& p) {
  admit_next_kernel();
  const i64 height = p.height.value, thread = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const int index = min(thread / height, i64(p.tile_count - 1)), r = thread % height;
  const Tile tile = load_tile(p, index);
  await_earlier_kernels();
  const int start = p.offsets[tile.first_row];
  const bool ends_here = thread < p.tile_count * height && tile.rows > 0 && start < tile.first_block;
  const int first_tile = ends_here ? (i64(start) * p.block_length + tile.first_row) / p.tile_length : index;
  const Sum<T> head = ends_here ? head_carry(p, index)[r] : Sum<T>{};
  const i64 first_tail = tail_carry(p, first_tile) + r - p.carries;
  const Sum<T> tails = sum_runs(p.carries, first_tail, index - first_tile, 2 * height, 1);
  if (ends_here) update(p, tile.first_row * height + r, tails + head);
}

}  // namespace ashlar
