// Sorts the rows of A B into light and heavy ones by their products, and into whole and cut ones by their
// entries. The lists come in no fixed order, and no result depends on it.
#pragma once

#include "spgemm/products.cuh"

namespace ashlar {

constexpr int kMostLightProducts = 1024;

// These are mirrored in src/ops/spgemm/cuda/pattern.rs.
constexpr int kWorkLanes = 8, kMostSorted = 4 * kWarp;

struct ASHLAR_DATA BinStatistics {
  u64 entries;
  int heavy_rows, most_light_products, most_light_columns, next_heavy;
};

constexpr int kNoColumn = 0x7fffffff;

// The whole thread block calls it, since a million warps reading one word would queue for it.
__device__ inline void raise_to(int* maximum, int value) {
  __shared__ int greatest[256 / kWarp];
  for (int distance = kWarp / 2; distance > 0; distance /= 2) value = max(value, exchange(value, distance));
  if (threadIdx.x % kWarp == 0) greatest[threadIdx.x / kWarp] = value;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (const int other : greatest) value = max(value, other);
  if (value > *static_cast<volatile int*>(maximum)) atomicMax(maximum, value);
}

// Counts each light row's products, and lists the other rows. Eight lanes take a row.
ASHLAR_KERNEL ashlar_bin_rows(const int* a_offsets, const int* a_columns, const int* b_offsets, i64 rows, int* products,
                              int* heavy, BinStatistics* statistics) {
  const i64 row = item() / kWorkLanes;
  int count = 0;
  if (row < rows) {
    const unsigned end = a_offsets[row + 1];
    for (unsigned entry = a_offsets[row] + threadIdx.x % kWorkLanes; entry < end && count <= kMostLightProducts;
         entry += kWorkLanes) {
      count += min(b_offsets[a_columns[entry] + 1] - b_offsets[a_columns[entry]], kMostLightProducts + 1);
    }
  }
  count = sum_lanes(count, kWorkLanes);
  if (row < rows && threadIdx.x % kWorkLanes == 0) {
    products[row] = count;
    if (count > kMostLightProducts) heavy[atomicAdd(&statistics->heavy_rows, 1)] = row;
  }
  raise_to(&statistics->most_light_products, count > kMostLightProducts ? 0 : count);
}

ASHLAR_KERNEL ashlar_total_counts(const int* counts, const int* products, i64 rows, BinStatistics* statistics) {
  u64 sum = 0;
  int most = 0;
  for (i64 row = item(); row < rows; row += i64(gridDim.x) * blockDim.x) {
    sum += counts[row];
    most = max(most, products[row] > kMostLightProducts ? 0 : counts[row]);
  }
  sum = sum_lanes(sum, kWarp);
  if (threadIdx.x % kWarp == 0) atomicAdd(&statistics->entries, sum);
  raise_to(&statistics->most_light_columns, most);
}

// Cuts the rows of more than `longest_whole` entries into pieces of `piece`, and lists each one's row and
// first entry, in no order. `found` is zeroed beforehand, and receives their number and the longest other
// row.
ASHLAR_KERNEL ashlar_cut_rows(const int* offsets, i64 rows, i64 longest_whole, i64 piece, int2* pieces, int* found) {
  const int start = offsets[min(item(), rows)], length = offsets[min(item() + 1, rows)] - start;
  raise_to(found + 1, length > longest_whole ? 0 : length);
  if (length <= longest_whole) return;
  const int count = (length + piece - 1) / piece, first = atomicAdd(found, count);
  for (int i = 0; i < count; ++i) pieces[first + i] = {int(item()), int(start + i * piece)};
}

}  // namespace ashlar
