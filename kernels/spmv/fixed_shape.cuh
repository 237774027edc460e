// The product for small blocks whose shape is known at compile time.
//
// A thread block takes one tile of at most blockDim.x * Depth blocks, and a thread takes Depth whole
// blocks, so work is even whatever the row lengths. While the tile's values travel to shared memory,
// each thread loads its columns and its pieces of x. It leaves one partial sum for each row of each
// block, and RowSums adds them up. The order of every sum depends on the tiles alone.
//
// Assumes a checked pattern and a power of two of threads, at least a warp.
#pragma once

#include "common/overlap.cuh"
#include "common/stage.cuh"
#include "spmv/lookahead.cuh"
#include "spmv/row_sums.cuh"

namespace ashlar {

// A block in shared memory times its piece of x. A line is a run of the block that is contiguous.
template <class T, int R, int C, bool ColumnMajor>
__device__ inline Run<Sum<T>, R> multiply_block(const T* block, Run<T, C> x) {
  constexpr int kLines = ColumnMajor ? C : R, kLength = ColumnMajor ? R : C, kBytes = R * C * sizeof(T);
  // Neighbouring threads would read such blocks from the same banks, so they start on different lines.
  constexpr bool kStaggered = kBytes % 32 == 0 && (kLines & (kLines - 1)) == 0;
  const int stagger = kStaggered ? threadIdx.x / (kBytes < 128 ? 128 / kBytes : 1) % kLines : 0;

  Run<T, R * C> a;
  if constexpr (kStaggered) {
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      Run<T, kLength> run;
      load_run(run, block + (line ^ stagger) * kLength);
#pragma unroll
      for (int i = 0; i < kLength; ++i) a.at[line * kLength + i] = run.at[i];
    }
    if constexpr (ColumnMajor) swizzle(x, stagger);
  } else {
    load_run(a, block);
  }

  Run<Sum<T>, R> sums{};
#pragma unroll
  for (int i = 0; i < R * C; ++i) {
    const int r = ColumnMajor ? i % R : i / C, c = ColumnMajor ? i / R : i % C;
    sums.at[r] = multiply_add(widen(a.at[i]), widen(x.at[c]), sums.at[r]);
  }
  if constexpr (kStaggered && !ColumnMajor) swizzle(sums, stagger);
  return sums;
}

// Loads the piece of x under each of this thread's blocks, which are numbered `first`, then blockDim.x
// apart, and may lie outside the tile. No load waits for another of its kind.
template <bool MayBeNarrow, class T, int C, int Depth>
__device__ inline void gather(Run<T, C> (&x)[Depth], const Product<T>& p, const Tile& tile, int first) {
  const auto inside = [&](int d) { return first + d * blockDim.x < unsigned(tile.blocks); };
  const i64 own = i64(tile.first_block) + first;
  int columns[Depth], page = -1;
  if (MayBeNarrow && p.codes) {
    page = p.pages[i64(tile.index) * kPages + threadIdx.x % kWarp];
#pragma unroll
    for (int d = 0; d < Depth; ++d) columns[d] = inside(d) ? __ldcs(p.codes + own + d * blockDim.x) : 0;
#pragma unroll
    for (int d = 0; d < Depth; ++d) {
      const unsigned code = columns[d];
      const int column = __shfl_sync(kAllLanes, page, code / kPageSize) + code % kPageSize;
      columns[d] = inside(d) ? column : -1;
    }
  }
  if (page < 0) {
#pragma unroll
    for (int d = 0; d < Depth; ++d) columns[d] = inside(d) ? __ldcs(p.columns + own + d * blockDim.x) : -1;
  }
  const auto load_all = [&](bool aligned) {
#pragma unroll
    for (int d = 0; d < Depth; ++d) {
      if (columns[d] >= 0) load_run(x[d], p.x + i64(columns[d]) * C, aligned);
    }
  };
  if (widest_access(C * sizeof(T)) == sizeof(T) || is_aligned(p.x)) {
    load_all(true);
  } else {
    load_all(false);
  }
}

template <class T, int R, int C, bool ColumnMajor, int Depth, bool MayBeNarrow>
__device__ inline void spmv_fixed_shape(const Product<T>& p) {
  admit_next_kernel();
  const Tile tile = load_tile(p, p.tile_order ? p.tile_order[blockIdx.x] : blockIdx.x);
  await_earlier_kernels();
  const Stage<T> stage(shared_memory(), p.values, p.value_count, i64(tile.first_block) * (R * C), tile.blocks * (R * C),
                       p.allow_bulk_copy);
  const RowSums<T, FixedDivisor<R>> rows(shared_memory() + stage_size(tile.blocks * R * C * sizeof(T)), p, tile, {});
  Run<T, C> x[Depth] = {};
  gather<MayBeNarrow>(x, p, tile, threadIdx.x);
  prefetch_later_tile<true>(p, tile);
  rows.store_offsets();

  const T* const values = stage.wait();
#pragma unroll
  for (int d = 0; d < Depth; ++d) {
    const int block = d * blockDim.x + threadIdx.x;
    if (block < tile.blocks) {
      store_run(rows.partials() + block * R, multiply_block<T, R, C, ColumnMajor>(values + block * (R * C), x[d]));
    }
  }
  rows.finish();
}

// The same for 1x1 blocks. A warp's values are contiguous, so they go straight to registers. Threads
// start at a multiple of a warp of entries, so a tile leaves that much of their room unused.
template <class T, int Depth, bool MayBeNarrow>
__device__ inline void spmv_entries(const Product<T>& p) {
  admit_next_kernel();
  const Tile tile = load_tile(p, p.tile_order ? p.tile_order[blockIdx.x] : blockIdx.x);
  await_earlier_kernels();
  const RowSums<T, FixedDivisor<1>> rows(shared_memory(), p, tile, {});
  const int first = threadIdx.x - tile.first_block % kWarp;
  const T* const values = p.values + tile.first_block + first;
  Run<T, 1> a[Depth] = {}, x[Depth] = {};
#pragma unroll
  for (int d = 0; d < Depth; ++d) {
    if (first + d * blockDim.x < unsigned(tile.blocks)) load_run<Reuse::Streaming>(a[d], values + d * blockDim.x);
  }
  gather<MayBeNarrow>(x, p, tile, first);
  rows.store_offsets();
#pragma unroll
  for (int d = 0; d < Depth; ++d) {
    const unsigned entry = first + d * blockDim.x;
    if (entry < unsigned(tile.blocks)) rows.partials()[entry] = widen(a[d].at[0]) * widen(x[d].at[0]);
  }
  // Among the loads this would take registers from them, which cost 8 to 12% on an H200.
  prefetch_later_tile<true>(p, tile);
  rows.finish();
}

}  // namespace ashlar
