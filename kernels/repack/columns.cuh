// Kernels that study a checked pattern's columns and recode them. Atomics here count or claim integers;
// where their order shows in a code, the column that it stands for is the same.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"
#include "spmv/product.cuh"

namespace ashlar {

// A thread block takes one sample of 2,048 adjacent columns, and adds to `total` how many different
// 32-byte sectors of x they start in, as told by a hashed bitmap.
ASHLAR_KERNEL ashlar_sample_sectors(const int* columns, i64 spacing, i64 piece_bytes, int* total) {
  __shared__ unsigned seen[2048];
  for (int i = threadIdx.x; i < 2048; i += 256) seen[i] = 0;
  __syncthreads();
  int count = 0;
  for (int i = threadIdx.x; i < 2048; i += 256) {
    const unsigned slot = unsigned(columns[blockIdx.x * spacing + i] * piece_bytes / 32) * 0x9e3779b1u >> 16;
    count += !(atomicOr(seen + slot / 32, 1u << slot % 32) >> slot % 32 & 1);
  }
  count = sum_lanes(count, kWarp);
  if (threadIdx.x % kWarp == 0) atomicAdd(total, count);
}

ASHLAR_KERNEL ashlar_find_bands(const int* columns, i64 entries, unsigned width, int* bands) {
  if (item() < entries) bands[item()] = columns[item()] / width;
}

// A warp takes a tile, and gives each page that it meets the next of its lanes. A tile that meets too
// many is marked by a negative first page, and counted in `wide_tiles`.
ASHLAR_KERNEL ashlar_narrow_columns(const TileStart* tiles, i64 tile_count, const int* columns, unsigned short* codes,
                                    int* pages, int* wide_tiles) {
  const i64 tile = item() / kWarp;
  if (tile >= tile_count) return;
  const int lane = threadIdx.x % kWarp, end = tiles[tile + 1].block;
  int own_page = -1, used = 0;
  for (i64 first = tiles[tile].block; first < end && used <= kPages; first += kWarp) {
    const int column = columns[min(first + lane, i64(end - 1))], page = column / kPageSize;
    int slot = 0;
    for (unsigned waiting = kAllLanes; waiting;) {
      const int wanted = __shfl_sync(kAllLanes, page, __ffs(waiting) - 1);
      const unsigned holder = __ballot_sync(kAllLanes, own_page == wanted);
      const int found = holder ? __ffs(holder) - 1 : used++;
      if (lane == found) own_page = wanted;
      if (page == wanted) slot = found;
      waiting &= ~__ballot_sync(kAllLanes, page == wanted);
    }
    if (first + lane < end) codes[first + lane] = slot * kPageSize + column % kPageSize;
  }
  pages[item()] = used > kPages ? -1 : max(own_page, 0) * kPageSize;
  if (lane == 0 && used > kPages) atomicAdd(wide_tiles, 1);
}

// A warp takes a tile, and gives it as a key the median of a sample of its columns, without its low bits.
ASHLAR_KERNEL ashlar_tile_keys(const TileStart* tiles, i64 tile_count, const int* columns, i64 shift, int* keys) {
  const i64 tile = item() / kWarp;
  if (tile >= tile_count) return;
  const int lane = threadIdx.x % kWarp, first = tiles[tile].block, count = tiles[tile + 1].block - first;
  const int column = count > 0 ? columns[first + lane * count / kWarp] : 0;
  int rank = 0;
  for (int other = 0; other < kWarp; ++other) {
    const int theirs = __shfl_sync(kAllLanes, column, other);
    rank += theirs < column || (theirs == column && other < lane);
  }
  if (rank == kWarp / 2) keys[tile] = column >> shift;
}

// Counts each entry's column in `uses`, which is zeroed beforehand.
ASHLAR_KERNEL ashlar_count_uses(const int* columns, i64 count, int* uses) {
  if (item() < count) atomicAdd(uses + columns[item()], 1);
}

// 16-bit keys that sort the most used columns first.
ASHLAR_KERNEL ashlar_use_keys(const int* uses, i64 cols, int* keys) {
  if (item() < cols) keys[item()] = 0xffff - min(uses[item()], 0xffff);
}

// Adds up the uses of the hot columns, and replaces each with the complement of its rank.
ASHLAR_KERNEL ashlar_rank_hot(const int* hot_columns, i64 hot_count, int* uses, int* hot_uses) {
  const int count = sum_lanes(item() < hot_count ? atomicExch(uses + hot_columns[item()], ~int(item())) : 0, kWarp);
  if (threadIdx.x % kWarp == 0) atomicAdd(hot_uses, count);
}

ASHLAR_KERNEL ashlar_hot_codes(const int* columns, i64 count, i64 padded, const int* ranks, unsigned* codes) {
  if (item() >= padded) return;
  const int column = item() < count ? columns[item()] : 0, rank = ranks[column];
  codes[item()] = rank < 0 ? kIsHot | ~rank : column;
}

// Marks each row's last code, and notes which rows have entries.
ASHLAR_KERNEL ashlar_mark_row_ends(const int* offsets, i64 rows, unsigned* codes, int* has_entries) {
  if (item() >= rows) return;
  const int end = offsets[item() + 1];
  has_entries[item()] = offsets[item()] < end;
  if (offsets[item()] < end) codes[end - 1] |= kEndsRow;
}

ASHLAR_KERNEL ashlar_chunk_ranks(const int* offsets, i64 rows, const int* row_ranks, i64 chunks, int* chunk_ranks) {
  if (item() < chunks) chunk_ranks[item()] = row_ranks[row_of(offsets, rows, item() * kChunk)];
}

// A warp takes one row's part in one panel. `disordered` is set if an entry is not in its panel's part.
ASHLAR_KERNEL ashlar_split_panels(const int* offsets, const int* columns, i64 rows, i64 panel_count, i64 panel_width,
                                  int* splits, unsigned short* codes, int* disordered) {
  const i64 row = item() / kWarp / panel_count, panel = item() / kWarp % panel_count;
  if (row >= rows) return;
  const int lane = threadIdx.x % kWarp;
  const int split = lower_bound(columns, offsets[row], offsets[row + 1], (panel + lane % 2) * panel_width);
  const int start = __shfl_sync(kAllLanes, split, 0), end = __shfl_sync(kAllLanes, split, 1);
  if (lane == 0 || (lane == 1 && panel + 1 == panel_count)) splits[(panel + lane) * rows + row] = split;
  for (i64 entry = i64(start) + lane; entry < end; entry += kWarp) {
    const i64 code = columns[entry] - panel * panel_width;
    if (code < 0 || code >= panel_width) *disordered = 1;
    codes[entry] = code;
  }
}

}  // namespace ashlar
