// The one step that a cycle is made of: y = alpha u + beta v + gamma M x.
//
// A warp takes a few neighbouring block rows. It walks their blocks in chunks, a block to a lane, and leaves the
// products in shared memory. A group of lanes then adds up those of each output. A long row gets a thread block of its
// own instead. The order of every sum follows from the pattern alone.
#pragma once

#include "common/memory.cuh"
#include "common/overlap.cuh"
#include "multigrid/convert.cuh"

namespace ashlar {

// The bytes of single entries that a lane takes of a chunk, and the blocks from which a row is long. They mirror the
// constants on the host.
constexpr int kLaneBytes = 32;
constexpr unsigned kLongRow = 4096;

template <class T>
struct ASHLAR_ARGUMENTS CycleStep {
  const int* offsets;
  const int* columns;
  const T* values;  // in planes
  const int* long_rows;
  i64 rows, blocks;
  int long_row_count, height, width;
  int warp_rows, lanes_log2;  // all the lanes of all the outputs of these rows fit a warp
  int vectors;
  unsigned own_columns;  // any after these are ghosts, whose terms are added later
  const T* x;
  const T* u;  // these two may be absent
  const T* v;
  T* y;
  i64 x_step, y_step;  // from one vector to the next; u and v have no gaps
  double alpha, beta, gamma;
  double* wide_y;        // if present, it takes the place of y, in double precision
  const unsigned* keys;  // it is then scaled back, by these and the unit
  double unit;
};

ASHLAR_KERNEL ashlar_list_long_rows(const int* offsets, i64 rows, int* long_rows, int* count) {
  if (item() < rows && unsigned(offsets[item() + 1] - offsets[item()]) >= kLongRow) {
    long_rows[atomicAdd(count, 1)] = item();
  }
}

template <class T>
__device__ inline T load_once(const T* address) {
  Run<T, 1> run;
  load_run<Reuse::Streaming>(run, address);
  return run.at[0];
}

// How a chunk of single entries is multiplied.
template <class T>
struct EntryChunks {
  static constexpr int kEntriesPerLane = kLaneBytes / sizeof(T);
  static constexpr int kBlocks = kWarp * kEntriesPerLane, kPitch = kBlocks, kMostLines = 1;

  static __device__ void multiply(const CycleStep<T>& p, const T* x, unsigned start, unsigned end, T* products) {
    const unsigned first = start + threadIdx.x % kWarp;
    const int* first_column = p.columns + first;
    const T* first_value = p.values + first;
    // The compiler would otherwise work out these three addresses again for every load.
    asm("" : "+l"(first_column), "+l"(first_value), "+l"(x));
    __builtin_assume(__isGlobal(x));
    int columns[kEntriesPerLane];
    T values[kEntriesPerLane], gathered[kEntriesPerLane];
#pragma unroll
    for (int i = 0; i < kEntriesPerLane; ++i) {
      const bool exists = first + i * kWarp < end;
      columns[i] = exists ? __ldcs(first_column + i * kWarp) : -1;
      values[i] = exists ? load_once(first_value + i * kWarp) : T{};
    }
#pragma unroll
    for (int i = 0; i < kEntriesPerLane; ++i) gathered[i] = unsigned(columns[i]) < p.own_columns ? x[columns[i]] : T{};
#pragma unroll
    for (int i = 0; i < kEntriesPerLane; ++i) products[threadIdx.x % kWarp + i * kWarp] = values[i] * gathered[i];
  }
};

// The same for blocks. Each row of a block has a line of products, and the odd pitch keeps those in different banks.
// A ghost's block is multiplied like any other and then thrown away, so that no load waits for a branch.
struct BlockChunks {
  static constexpr int kBlocks = kWarp, kPitch = kWarp + 1, kMostLines = kLargestNode;

  template <class T>
  static __device__ void multiply(const CycleStep<T>& p, const T* x, unsigned start, unsigned end, T* products) {
    const unsigned block = start + threadIdx.x % kWarp;
    if (block >= end) return;
    if constexpr (sizeof(T) == sizeof(float)) {
      if (p.width == 3 && p.height % 3 == 0) return multiply_block<3, 3>(p, x, block, products);
      if (p.width == 6 && p.height % 3 == 0) return multiply_block<3, 6>(p, x, block, products);
    }
    const unsigned column = __ldcs(p.columns + block);
    const bool is_own = column < p.own_columns;
    const T* const own_x = x + i64(is_own ? column : 0) * p.width;
    const T* value = p.values + block;
    for (int r = 0; r < p.height; ++r) {
      T sum{};
#pragma unroll 4
      for (int c = 0; c < p.width; ++c, value += p.blocks) sum = multiply_add(load_once(value), own_x[c], sum);
      products[r * kPitch + threadIdx.x % kWarp] = is_own ? sum : T{};
    }
  }

  // It loads `kRows` rows of the block at a time. Wider types lack the registers for that.
  template <int kRows, int kWidth, class T>
  static __device__ void multiply_block(const CycleStep<T>& p, const T* x, unsigned block, T* products) {
    const unsigned column = __ldcs(p.columns + block);
    const bool is_own = column < p.own_columns;
    const T* const own_x = x + i64(is_own ? column : 0) * kWidth;
    const T* value = p.values + block;
#pragma unroll 1
    for (int top = 0; top < p.height; top += kRows) {
      T values[kRows * kWidth];
#pragma unroll
      for (int i = 0; i < kRows * kWidth; ++i, value += p.blocks) values[i] = load_once(value);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        T sum{};
#pragma unroll
        for (int c = 0; c < kWidth; ++c) sum = multiply_add(values[r * kWidth + c], own_x[c], sum);
        products[(top + r) * kPitch + threadIdx.x % kWarp] = is_own ? sum : T{};
      }
    }
  }
};

template <class Chunks, class T>
__device__ inline void run_step(const CycleStep<T>& p) {
  constexpr int kWarps = 256 / kWarp;
  __shared__ T all_products[kWarps][Chunks::kMostLines * Chunks::kPitch];
  admit_next_kernel();
  await_earlier_kernels();
  const int warp = threadIdx.x / kWarp, lane = threadIdx.x % kWarp;
  const int height = Chunks::kMostLines == 1 ? 1 : p.height;
  const unsigned vector = p.vectors == 1 ? 0 : blockIdx.x % p.vectors;
  const int task = p.vectors == 1 ? blockIdx.x : blockIdx.x / p.vectors;
  const bool is_shared = task < p.long_row_count;

  // Which output is this lane's, and which blocks are its row's and the warp's.
  const int lanes = 1 << p.lanes_log2, output = lane >> p.lanes_log2, line = output % height;
  const i64 top = is_shared ? p.long_rows[task] : (i64(task - p.long_row_count) * kWarps + warp) * p.warp_rows;
  if (top >= p.rows) return;
  const int row_count = is_shared ? 1 : min(i64(p.warp_rows), p.rows - top);
  const i64 row = top + min(output / height, row_count - 1);
  const unsigned first = p.offsets[row], end = p.offsets[row + 1];
  const bool is_left_out = !is_shared && end - first >= kLongRow;
  const bool has_output = output < row_count * height && !is_left_out;
  const bool writes = has_output && (lane & (lanes - 1)) == 0 && !(is_shared && warp > 0);
  const unsigned warp_end = shuffle(end, kWarp - 1);

  const i64 unknown = row * height + line, place = vector * p.rows * height + unknown;
  const T u = writes && p.u ? p.u[place] : T{}, v = writes && p.v ? p.v[place] : T{};

  T* const products = all_products[warp];
  T sum{};
  unsigned start = shuffle(first, 0) + (is_shared ? warp * Chunks::kBlocks : 0);
  while (start < warp_end) {
    if (p.long_row_count > 0) {
      const unsigned skippers = __ballot_sync(kAllLanes, is_left_out && first <= start && start < end);
      if (skippers) {
        start = shuffle(end, __ffs(skippers) - 1);
        continue;
      }
    }
    Chunks::multiply(p, p.x + vector * p.x_step, start, warp_end, products);
    __syncwarp();
    const unsigned from = max(first, start), to = min(end, start + Chunks::kBlocks);
    const int count = has_output && from < to ? to - from : 0;
    sum = sum + sum_runs(products + line * Chunks::kPitch, int(from - start), count, 1, lanes);
    __syncwarp();
    start += Chunks::kBlocks * (is_shared ? kWarps : 1);
  }
  if (is_shared) {
    products[lane] = sum;
    __syncthreads();
    for (int other = 1; other < kWarps && writes; ++other) sum = sum + all_products[other][lane];
  }
  if (!writes) return;

  const T result = scaled(p.alpha, u) + scaled(p.beta, v) + scaled(p.gamma, sum);
  if (p.wide_y) {
    const auto wide = scaled(size_factor(p.keys[vector]), scaled(p.unit, in_double(result)));
    reinterpret_cast<decltype(in_double(result))*>(p.wide_y)[vector * p.y_step + unknown] = wide;
  } else {
    p.y[vector * p.y_step + unknown] = result;
  }
}

// On an H200, six thread blocks to a multiprocessor were 4% faster than five, and as fast as eight.
template <class T>
ASHLAR_FAMILY(256, 6)
step_entries(const CycleStep<T>& p) {
  run_step<EntryChunks<T>>(p);
}

template <class T>
ASHLAR_FAMILY(256, 6)
step_blocks(const CycleStep<T>& p) {
  run_step<BlockChunks>(p);
}

}  // namespace ashlar
