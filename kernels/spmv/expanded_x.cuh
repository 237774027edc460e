// The CSR product for columns that are scattered evenly. It copies x once for each entry, and so moves whole cache
// lines where gathers would fetch a sector for each element.
//
// The copies are sorted by the panel of columns that they come from, and then by their entries. So a panel of x in
// shared memory serves a long stretch of them, and a tile of the product finds its own in one run for each panel. The
// order of every sum depends on the tiles alone.
//
// Assumes at most 256 panels.
#pragma once

#include "common/block_scan.cuh"
#include "common/copies.cuh"
#include "common/items.cuh"
#include "common/overlap.cuh"
#include "spmv/product.cuh"

namespace ashlar {

// A tile's copies from one panel: where they start, and their place and number in its shared memory.
struct ASHLAR_DATA alignas(8) CopyRun {
  int first;
  unsigned short place, count;
};

ASHLAR_KERNEL ashlar_panels_of_columns(const int* columns, i64 count, unsigned panel_width, int* panels) {
  if (item() < count) panels[item()] = columns[item()] / panel_width;
}

// A thread block takes a tile. `entries` has the entry of each copy. It gives each copy its column within its panel,
// and each entry the place of its copy.
ASHLAR_KERNEL ashlar_link_copies(const TileStart* tiles, const int* columns, const int* entries,
                                 const int* panel_starts, int panel_count, int panel_width, CopyRun* runs,
                                 unsigned short* codes, unsigned short* places) {
  __shared__ CopyRun own_runs[256];
  int first = 0, count = 0;
  if (threadIdx.x < panel_count) {
    const TileStart start = tiles[blockIdx.x], end = tiles[blockIdx.x + 1];
    const int panel_end = panel_starts[threadIdx.x + 1];
    first = lower_bound(entries, panel_starts[threadIdx.x], panel_end, start.block);
    count = lower_bound(entries, first, first + min(panel_end - first, end.block - start.block), end.block) - first;
  }
  own_runs[threadIdx.x] = {first, static_cast<unsigned short>(count_before(count)), static_cast<unsigned short>(count)};
  if (threadIdx.x < panel_count) runs[i64(blockIdx.x) * panel_count + threadIdx.x] = own_runs[threadIdx.x];
  __syncthreads();
  for (int panel = threadIdx.x / kWarp; panel < panel_count; panel += 256 / kWarp) {
    const CopyRun run = own_runs[panel];
#pragma unroll 1
    for (int i = threadIdx.x % kWarp; i < run.count; i += kWarp) {
      const int entry = entries[run.first + i];
      codes[run.first + i] = columns[entry] - panel * panel_width;
      places[entry] = run.place + i;
    }
  }
}

template <class T>
struct ASHLAR_ARGUMENTS Expansion {
  const T* x;
  const int* panel_starts;  // among the copies
  const unsigned short* codes;
  T* copies;
  int cols, panel_width, panel_count, count;
};

// The thread blocks take equal shares of the copies.
template <class T>
ASHLAR_FAMILY(1024)
spmv_expand_x(const Expansion<T>& p) {
  constexpr int kBatch = 8, kPack = 16 / sizeof(T);
  admit_next_kernel();
  await_earlier_kernels();
  T* const x = reinterpret_cast<T*>(shared_memory());
  const int first = i64(p.count) * blockIdx.x / gridDim.x, last = i64(p.count) * (blockIdx.x + 1) / gridDim.x;
#pragma unroll 1
  for (int panel = row_of(p.panel_starts, p.panel_count, first); p.panel_starts[panel] < last; ++panel) {
    const int start = max(first, p.panel_starts[panel]), end = min(last, p.panel_starts[panel + 1]);
    if (start == end) continue;
    const int first_column = panel * p.panel_width, width = min(p.panel_width, p.cols - first_column);
    __syncthreads();
#pragma unroll 2
    for (int i = threadIdx.x; i < width; i += 1024) start_copy(x + i, p.x + first_column + i);
    await_copies();
    __syncthreads();
    // Whole packs of 16 bytes lie between the ends, which are copied one by one.
    const int first_pack = min((start + kPack - 1u) / kPack, unsigned(end) / kPack), end_pack = end / kPack;
    if (start + i64(threadIdx.x) < first_pack * kPack) p.copies[start + threadIdx.x] = x[p.codes[start + threadIdx.x]];
    if (const i64 copy = max(start, end_pack * kPack) + i64(threadIdx.x); copy < end) p.copies[copy] = x[p.codes[copy]];
#pragma unroll 1
    for (int base = first_pack / 8 * 8 + threadIdx.x; base < end_pack; base += kBatch * 1024) {
      const auto is_inside = [&](int d) { return base + d * 1024 >= first_pack && base + d * 1024 < end_pack; };
      Run<unsigned short, kPack> codes[kBatch] = {};
#pragma unroll
      for (int d = 0; d < kBatch; ++d) {
        if (is_inside(d)) load_run<Reuse::Streaming>(codes[d], p.codes + i64(base + d * 1024) * kPack);
      }
#pragma unroll
      for (int d = 0; d < kBatch; ++d) {
        Run<T, kPack> pack;
#pragma unroll
        for (int i = 0; i < kPack; ++i) pack.at[i] = x[codes[d].at[i]];
        if (is_inside(d)) store_run(p.copies + i64(base + d * 1024) * kPack, pack);
      }
    }
  }
}

// Mirrored in src/ops/spmv/select/blocks.rs.
constexpr int kCopyThreads = 512, kCopyDepth = 8;

// The product's x is the copies, its codes are their places, and its pages are each tile's runs. Tiles hold whole rows.
template <class T>
ASHLAR_FAMILY(512, 3)
spmv_on_copies(const Product<T>& p) {
  constexpr int kWarps = kCopyThreads / kWarp;
  admit_next_kernel();
  const Tile tile = load_tile(p, blockIdx.x);
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  const uint2* const runs = reinterpret_cast<const uint2*>(p.pages) + i64(blockIdx.x) * p.panel_count;
  const uint2 own_run = lane * kWarps + warp < p.panel_count ? runs[lane * kWarps + warp] : uint2{};
  await_earlier_kernels();
  T* const shared = reinterpret_cast<T*>(shared_memory());
#pragma unroll 1
  for (int holder = 0; holder * kWarps + warp < p.panel_count; ++holder) {
    const uint2 words = shuffle(own_run, holder);
    CopyRun run;
    memcpy(&run, &words, sizeof(run));
#pragma unroll 1
    for (int i = lane; i < run.count; i += kWarp) start_copy(shared + run.place + i, p.x + run.first + i);
  }

  // As in `spmv_entries`, threads start at a multiple of a warp of entries.
  const int first = threadIdx.x - tile.first_block % kWarp;
  const auto is_inside = [&](int d) { return unsigned(first + d * kCopyThreads) < tile.blocks; };
  const T* const values = p.values + tile.first_block + first;
  const unsigned short* const codes = p.codes + tile.first_block + first;
  Run<T, 1> terms[kCopyDepth] = {};
  unsigned places[kCopyDepth] = {};
#pragma unroll
  for (int d = 0; d < kCopyDepth; ++d) {
    if (!is_inside(d)) continue;
    load_run<Reuse::Streaming>(terms[d], values + d * kCopyThreads);
    places[d] = __ldcs(codes + d * kCopyThreads);
  }
  await_copies();
  __syncthreads();
#pragma unroll
  for (int d = 0; d < kCopyDepth; ++d) terms[d].at[0] = terms[d].at[0] * shared[places[d]];

  const int shift = lanes_log2(tile.rows), lanes = 1 << shift;
  const auto offset = [&](int row) { return p.offsets[tile.first_row + min(row, tile.rows)] - tile.first_block; };
  int row = threadIdx.x >> shift, start = offset(row), end = offset(row + 1);
  // The terms take the place of the copies. They are shuffled within each line, so that rows of any one length start on
  // different banks.
  constexpr unsigned kLine = 128 / sizeof(T);
  const auto term = [&](unsigned entry) -> T& { return shared[entry ^ entry / kLine % kLine]; };
  __syncthreads();
#pragma unroll
  for (int d = 0; d < kCopyDepth; ++d) {
    if (is_inside(d)) term(first + d * kCopyThreads) = terms[d].at[0];
  }
  __syncthreads();
#pragma unroll 1
  for (int left = tile.rows; left > 0; left -= kCopyThreads >> shift) {
    T sum{};
#pragma unroll 4
    for (int entry = start + (lane & (lanes - 1)); entry < end; entry += lanes) sum = sum + term(entry);
    sum = sum_lanes(sum, lanes);
    if (row < tile.rows && (lane & (lanes - 1)) == 0) update(p, tile.first_row + row, sum);
    row += kCopyThreads >> shift;
    start = offset(row), end = offset(row + 1);
  }
}

}  // namespace ashlar
