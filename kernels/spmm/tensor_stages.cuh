// Brings a strip of a block row, and the rows of B that it meets, to shared memory for the tensor cores.
//
// The strip is M rows high, and is a sequence of slices of K columns. A stage holds one slice of A and, for
// each warp, K lines of 128 bytes of B. Asynchronous copies keep several stages on their way.
#pragma once

#include "common/memory.cuh"
#include "common/warp.cuh"
#include "spmm/product.cuh"

namespace ashlar {

// Copies so many of 16 bytes, and zeroes the rest.
__device__ inline void copy_async(unsigned to, const void* from, int bytes = 16) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}

// The sizes are mirrored by `TensorShape` in kernels/table.rs.
template <class T, int M, int K>
struct TensorStages {
  static constexpr int kVector = 16 / sizeof(T), kWarpColumns = 8 * kVector, kCount = K == 16 ? 4 : 3;
  static constexpr int kWarpBytes = 128 * K;
  // 16-bit slices lie in 8 x 8 tiles. Wider ones lie in lines with this padding, which keeps their banks
  // apart.
  static constexpr int kPadding = sizeof(T) == 2 ? 0 : 4;
  static constexpr int kSliceBytes = ((M + kPadding) * (K + kPadding) * sizeof(T) + 1023) / 1024 * 1024;

  // Where vector `part` of a warp's line `k` lies. For 16-bit types this is the swizzle that wgmma expects.
  __device__ static int b_place(int k, int part) { return 128 * k + 16 * (part ^ (sizeof(T) == 2 ? k : 2 * k) % 8); }

  __device__ explicit TensorStages(const DenseProduct<T>& product) : p(product) {
    const unsigned warps = blockDim.x / kWarp, strips = p.height / M, strip = blockIdx.x / p.slab_blocks;
    memory = shared_memory() + -unsigned(__cvta_generic_to_shared(shared_memory())) % 1024;
    stage_bytes = kSliceBytes + warps * kWarpBytes;
    row = strip / strips;
    top = strip % strips * M;
    left = i64(blockIdx.x % p.slab_blocks) * warps * kWarpColumns;
  }

  // Calls `start` and then `end` with the offset from `memory` of each stage, where A's slice comes first.
  // Further copies are issued between the two. Afterwards the memory is free.
  template <class Start, class End>
  __device__ void for_each(Start start, End end) const {
    const unsigned base = __cvta_generic_to_shared(memory), lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
    const i64 b_column = left + warp * kWarpColumns + lane % 8 * kVector;
    const int b_bytes = sizeof(T) * max(0LL, min(p.n - b_column, i64(kVector)));
    const T* const from_b = p.b + u64(lane / 8) * p.b_stride + (b_bytes > 0 ? b_column : 0);
    const int last = p.offsets[row + 1];
    int block = p.offsets[row], within = 0, column = block < last ? p.columns[block] : 0;
    const i64 slices = i64(last - block) * (p.width / K);

    const auto fetch = [&](int stage) {
      if (block < last) {
        const unsigned to = base + stage * stage_bytes, to_b = to + kSliceBytes + warp * kWarpBytes;
        const T* const b = from_b + u64(unsigned(column * p.width + within)) * p.b_stride;
#pragma unroll
        for (int k = 0; k < K; k += 4)
          copy_async(to_b + b_place(k + lane / 8, lane % 8), b + u64(k) * p.b_stride, b_bytes);
        const T* const a =
            p.values + i64(block) * p.height * p.width + i64(top) * p.row_step + i64(within) * p.col_step;
        if (p.col_step == 1) {
          copy_lines<K>(to, a, p.width);
        } else {
          copy_lines<M>(to, a, p.height);
        }
        if ((within += K) == p.width) {
          within = 0;
          if (++block < last) column = p.columns[block];
        }
      }
      asm volatile("cp.async.commit_group;" ::: "memory");
    };

    for (int stage = 0; stage < kCount - 1; ++stage) fetch(stage);
    int stage = 0;
    for (i64 done = 0; done < slices; ++done, stage = stage + 1 == kCount ? 0 : stage + 1) {
      asm volatile("cp.async.wait_group %0;" ::"n"(kCount - 2) : "memory");
      start(stage * stage_bytes);
      fetch(stage == 0 ? kCount - 1 : stage - 1);
      end(stage * stage_bytes);
    }
    __syncthreads();
  }

  // Copies a slice whose contiguous lines have `kLength` elements.
  template <int kLength>
  __device__ static void copy_lines(unsigned to, const T* from, unsigned stride) {
    constexpr int kParts = kLength / kVector;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < M * K / kVector; i += blockDim.x) {
      const unsigned line = i / kParts, part = i % kParts;
      const unsigned place = sizeof(T) == 2 ? (line / 8 * kParts + part) * 128 + line % 8 * 16
                                            : line * (kLength + kPadding) * sizeof(T) + part * 16;
      copy_async(to + place, from + u64(line) * stride + part * kVector);
    }
  }

  // Stores a warp's R x C sums, whose corner is at row `r` and column `c` of the thread block's. `list` calls
  // its argument with the row, column and value of each of the lane's. They pass through shared memory, so
  // that stores are contiguous in either layout of C.
  template <int R, int C, class List>
  __device__ void store(int r, int c, List list) const {
    Sum<T>* const tile = reinterpret_cast<Sum<T>*>(memory + threadIdx.x / kWarp * kCount * kWarpBytes);
    const bool by_rows = p.c_col_step == 1;
    const int length = by_rows ? C : R, pitch = length + 16 / sizeof(Sum<T>);
    const i64 first_row = i64(row) * p.height + top + r, first_column = left + c;
    __syncwarp();
    list([&](int i, int j, Sum<T> sum) { tile[by_rows ? i * pitch + j : j * pitch + i] = sum; });
    __syncwarp();
#pragma unroll 1
    for (unsigned i = threadIdx.x % kWarp * kVector; i < R * C; i += kWarp * kVector) {
      const int line = by_rows ? i / C : i / R, along = i - line * length;
      const i64 to_row = first_row + (by_rows ? line : along), to_column = first_column + (by_rows ? along : line);
      const i64 count = by_rows ? p.n - to_column : to_column < p.n ? kVector : 0;
      T* const to = p.c + to_row * p.c_row_step + to_column * p.c_col_step;
      Run<Sum<T>, kVector> sums;
      load_run(sums, tile + line * pitch + along);
      if (count >= kVector && is_aligned(to) && is_zero(p.beta)) {
        Run<T, kVector> results;
#pragma unroll
        for (int v = 0; v < kVector; ++v) narrow(results.at[v], p.alpha * sums.at[v]);
        store_run(to, results);
        continue;
      }
#pragma unroll
      for (int v = 0; v < kVector; ++v) {
        if (v < count) store_result(p, to[v], sums.at[v]);
      }
    }
  }

  const DenseProduct<T>& p;
  char* memory;  // on a multiple of 1,024 bytes
  unsigned stage_bytes;
  int row, top;
  i64 left;
};

}  // namespace ashlar
