// Brings tiles of rows of a tall dense matrix to shared memory, while the threads work on an earlier tile.
//
// A tile lies there in the matrix's own layout. Each of its elements is as far past a 16-byte boundary as it is in the
// matrix, so all but the ends of a column or a row move 16 bytes at a time, whatever the leading dimension.
#pragma once

#include "common/items.cuh"
#include "common/memory.cuh"

namespace ashlar {

// The most columns of a tile that is read. Mirrors `PANEL` in src/dense/cuda/tiles.rs.
constexpr int kPanel = 64;

// The elements that make 16 bytes.
template <class T>
constexpr int kRun = 16 / sizeof(T);

// How the elements of a matrix are spaced, and those of its tiles. One step of each pair is 1.
struct ASHLAR_ARGUMENTS TileLayout {
  i64 row_step, col_step;
  int tile_row_step, tile_col_step;
  int lanes_log2;  // of the threads that copy one line
  Flag is_column_major;
  Flag is_one_line;  // rows lie end to end, in the matrix and in a tile

  __device__ int place(int row, int column) const { return row * tile_row_step + column * tile_col_step; }
};

// Where a matrix's tiles start, past the start of their memory.
template <class T>
__device__ inline int tile_shift(const T* matrix) {
  return reinterpret_cast<u64>(matrix) / sizeof(T) % kRun<T>;
}

// Covers a tile with calls of `visit(run, place in the tile, place in the matrix)`. The first argument is an empty
// `Run` of 16 aligned bytes, or else of one element.
template <class T, class Visit>
__device__ inline void for_each_run(const TileLayout& layout, int shift, int rows, int cols, Visit visit) {
  const int lines = layout.is_one_line ? 1 : layout.is_column_major ? cols : rows;
  const int length = layout.is_one_line ? rows * cols : layout.is_column_major ? rows : cols;
  const int lanes = 1 << layout.lanes_log2, lane = threadIdx.x & (lanes - 1);
  const int tile_step = layout.is_column_major ? layout.tile_col_step : layout.tile_row_step;
  const i64 step = layout.is_column_major ? layout.col_step : layout.row_step;
  const int lines_apart = 256 >> layout.lanes_log2;
  int line = threadIdx.x >> layout.lanes_log2, in_tile = line * tile_step;
  i64 in_matrix = line * step;
  if (((shift | length | (lines > 1 ? tile_step : 0)) & (kRun<T> - 1)) == 0 && length <= lanes * kRun<T>) {
    if (lane * kRun<T> >= length) return;
#pragma unroll 1
    for (; line < lines; line += lines_apart, in_tile += lines_apart * tile_step, in_matrix += lines_apart * step)
      visit(Run<T, kRun<T>>{}, in_tile + lane * kRun<T>, in_matrix + lane * kRun<T>);
    return;
  }
#pragma unroll 1
  for (; line < lines; line += lines_apart, in_tile += lines_apart * tile_step, in_matrix += lines_apart * step) {
    const int head = min(length, -(shift + in_tile) & (kRun<T> - 1)), whole = (length - head) & -kRun<T>;
#pragma unroll 2
    for (int i = head + lane * kRun<T>; i < head + whole; i += lanes * kRun<T>)
      visit(Run<T, kRun<T>>{}, in_tile + i, in_matrix + i);
#pragma unroll 1
    for (int end = lane; end < length - whole; end += lanes) {
      const int i = end < head ? end : end + whole;
      visit(Run<T, 1>{}, in_tile + i, in_matrix + i);
    }
  }
}

#if __CUDA_ARCH__ >= 800
constexpr bool kCopiesAsynchronously = true;
#else
constexpr bool kCopiesAsynchronously = false;
#endif

// Starts to copy a tile, whose first element is at `corner`, to `memory`.
template <class T>
__device__ inline void start_tile(T* memory, const T* corner, const TileLayout& layout, int rows, int cols) {
  T* const tile = memory + tile_shift(corner);
  for_each_run<T>(layout, tile_shift(corner), rows, cols, [&](auto run, int place, i64 source) {
    const unsigned to = shared_address(tile + place);
    if constexpr (kCopiesAsynchronously && sizeof(run) == 16) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(corner + source) : "memory");
    } else if constexpr (kCopiesAsynchronously && sizeof(run) >= 4) {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(corner + source), "n"(sizeof(run))
                   : "memory");
    } else {
      load_run(run, corner + source);
      store_run(tile + place, run);
    }
  });
}

// How the rows are cut into tiles. A thread block takes every so many.
struct ASHLAR_ARGUMENTS Tiling {
  i64 rows;
  int tile_rows;
  int stage_size;  // in elements

  __device__ i64 top(int tile) const { return i64(tile) * tile_rows; }
  __device__ int rows_of(int tile) const { return min(i64(tile_rows), rows - top(tile)); }
};

// Mirrors `STAGES` in src/dense/cuda/tiles.rs. A third stage makes the tiles smaller, and was slower on an H200.
constexpr int kStages = 2;

struct Step {
  int tile, panel;
};

// Calls `start(step, stage)` and later `use(step, stage)` for each panel of this thread block's tiles.
template <class Start, class Use>
__device__ inline void run_pipeline(const Tiling& tiling, int panels, Start start, Use use) {
  Step current{-1, 0}, next{int(blockIdx.x), 0};
#pragma unroll 1
  for (int stage = 0; tiling.top(current.tile) < tiling.rows; stage ^= 1) {
    if constexpr (kCopiesAsynchronously) asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    if (tiling.top(next.tile) < tiling.rows) start(next, stage ^ 1);
    if (current.tile >= 0) use(current, stage);
    current = next;
    next = next.panel + 1 < panels ? Step{next.tile, next.panel + 1} : Step{next.tile + int(gridDim.x), 0};
  }
}

}  // namespace ashlar
