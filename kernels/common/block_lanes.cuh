// For kernels that form small blocks as sums of block products. A group of lanes takes a block of the result, and a
// lane two neighbouring values in one of its rows. All blocks are row-major, and at most 8 x 8.
#pragma once

#include "common/items.cuh"
#include "common/memory.cuh"
#include "common/warp.cuh"

namespace ashlar {

template <class T>
using Pair = Run<T, 2>;

// One lane's part of a block. Spare lanes repeat the work of others, so that whole warps can shuffle.
struct BlockShare {
  int block, row;  // in the result's pattern
  int r, c;        // the first of the lane's values
  int width, pairs;
  int lanes, lane;
  bool writes;

  // The value that the group holds for row `r` and columns 2 `pair` and the next.
  template <class V>
  __device__ V from(V value, int r, int pair) const {
    return shuffle(value, threadIdx.x - lane + r * pairs + pair);
  }

  // The lane's columns of a row that is as wide as the result. If `kIsEven`, the row starts at an aligned pair.
  template <bool kIsEven, class T>
  __device__ Pair<T> load(const T* line) const {
    if constexpr (!kIsEven) return {line[c], line[min(c + 1, width - 1)]};
    Pair<T> pair;
    load_run(pair, line + c);
    return pair;
  }

  template <class T, class S>
  __device__ void store(T* line, Pair<S> pair) const {
    if (writes) narrow(line[c], pair.at[0]);
    if (writes && c + 1 < width) narrow(line[c + 1], pair.at[1]);
  }
};

// `BlockLanes::new` on the host fills it in.
struct ASHLAR_ARGUMENTS BlockLanes {
  const int* rows;  // of each block
  i64 blocks;
  int height, width, lanes_log2;

  __device__ BlockShare share() const {
    const int lanes = 1 << lanes_log2, lane = threadIdx.x & (lanes - 1), pairs = (width + 1) / 2;
    const i64 group = item() >> lanes_log2;
    const int block = min(group, blocks - 1), r = lane / pairs;
    const bool writes = group < blocks && r < height;
    return {block, rows[block], min(r, height - 1), 2 * (lane - r * pairs), width, pairs, lanes, lane, writes};
  }
};

template <class S, class T>
__device__ inline Pair<S> multiply_add(S factor, Pair<T> pair, Pair<S> sum) {
  return {multiply_add(factor, widen(pair.at[0]), sum.at[0]), multiply_add(factor, widen(pair.at[1]), sum.at[1])};
}

// Adds the lane's part of a product of blocks. `left(k)` gives the values in its row of the first.
template <bool kIsEven, class T, class Left>
__device__ inline Pair<Sum<T>> add_product(const BlockShare& share, int depth, Left left, const T* right,
                                           Pair<Sum<T>> sum) {
#pragma unroll 6
  for (int k = 0; k < depth; ++k) sum = multiply_add(widen(left(k)), share.load<kIsEven>(right + k * share.width), sum);
  return sum;
}

// Folds `add(entry, find(entry), sum)` in order, over the entries from `first` to `end` that `find` gives a place.
// The lanes of a group share out the finding. The whole warp calls it.
template <class S, class Find, class Add>
__device__ inline S sum_found(const BlockShare& share, unsigned first, unsigned end, Find find, Add add) {
  const int leader = threadIdx.x % kWarp - share.lane;
  S sum = {};
  for (unsigned start = first; __any_sync(kAllLanes, start < end); start += share.lanes) {
    const int found = start + share.lane < end ? find(start + share.lane) : -1;
    unsigned finders = __ballot_sync(kAllLanes, found >= 0) >> leader & kAllLanes >> (kWarp - share.lanes);
    while (__any_sync(kAllLanes, finders)) {
      const int finder = __ffs(finders) - 1, place = shuffle(found, leader + finder);
      if (finders) sum = add(start + finder, place, sum);
      finders &= finders - 1;
    }
  }
  return sum;
}

}  // namespace ashlar
