// The last phase of the staged kernels: adds up, row by row, the partial sums that a tile's blocks left
// in shared memory. The number of lanes to a row depends on the tile alone.
#pragma once

#include "common/memory.cuh"
#include "common/warp.cuh"
#include "spmv/product.cuh"

namespace ashlar {

// Its part of shared memory holds a block's height of sums for each block, then the tile's row offsets.
template <class T, class Height>
class RowSums {
 public:
  // Starts loading the row offsets. `memory` is on a 16-byte boundary.
  __device__ RowSums(char* memory, const Product<T>& p, const Tile& tile, Height height)
      : p_(p),
        tile_(tile),
        height_(height),
        partials_(reinterpret_cast<Sum<T>*>(memory)),
        offsets_(reinterpret_cast<int*>(partials_ + tile.blocks * height.value)),
        offset_(threadIdx.x <= tile.rows ? load_offset(threadIdx.x) : 0) {}

  __device__ Sum<T>* partials() const { return partials_; }

  // Call this once other loads are in flight: it waits for the offsets.
  __device__ void store_offsets() const {
    if (threadIdx.x <= tile_.rows) offsets_[threadIdx.x] = offset_ - tile_.first_block;
#pragma unroll 1
    for (int i = threadIdx.x + blockDim.x; i <= tile_.rows; i += blockDim.x) {
      offsets_[i] = load_offset(i) - tile_.first_block;
    }
    if (threadIdx.x == 0) offsets_[tile_.rows + 1] = tile_.blocks;
  }

  // Synchronises the thread block, then sums and delivers every row.
  __device__ void finish() const {
    __syncthreads();
    const int height = height_.value;
    const int outputs = (tile_.rows + (p_.carries != nullptr)) * height;
    const int shift = lanes_log2(outputs);
    const int lane = threadIdx.x % kWarp;
#pragma unroll 1
    for (int first = (threadIdx.x - lane) >> shift; first < outputs; first += blockDim.x >> shift) {
      const int output = first + (lane >> shift);
      const bool live = output < outputs;
      const int segment = live ? height_.quotient(output) : 0;
      const int r = output - segment * height;
      const int start = offsets_[segment];
      const int begin = max(start, 0);
      const int count = live ? offsets_[segment + 1] - begin : 0;
      const Sum<T> sum = sum_runs(partials_, begin * height + r, count, height, 1 << shift);
      if (live && lane % (1u << shift) == 0) deliver(p_, tile_, segment, start < 0, r, sum);
    }
  }

 private:
  __device__ int load_offset(int row) const { return __ldcs(p_.offsets + tile_.first_row + row); }

  const Product<T>& p_;
  const Tile tile_;
  const Height height_;
  Sum<T>* const partials_;
  int* const offsets_;
  const int offset_;
};

}  // namespace ashlar
