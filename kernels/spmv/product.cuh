// What the kernels of y = alpha A x + beta y share: their arguments, tiles, and where a row's sum goes.
//
// The work is a path on which a stored block has length block_length and closing a block row has length
// one. A tile is a stretch of that path, and a thread block takes one tile. Either every tile holds whole
// rows, or `carries` is set and tiles cut rows anywhere. A tile then has two carries, each a value for every
// row of a block: the head, for a row that began earlier and ends here, and the tail, for the row that is
// still open.
#pragma once

#include "common/divisor.cuh"
#include "common/scalar.cuh"

namespace ashlar {

// The block rows closed and the blocks taken before a tile.
struct ASHLAR_DATA alignas(8) TileStart {
  int row, block;
};

// Narrow columns are 16-bit codes: the number of one of the tile's pages, then a place in that page.
constexpr int kPages = 32, kPageSize = 2048;

// Hot columns are 32-bit codes in chunks: two flags, then a column or a rank among the hot ones.
constexpr unsigned kEndsRow = 1u << 31, kIsHot = 1u << 30;
constexpr int kChunk = 256;

// How far ahead a tile asks for indices, as spmv/lookahead.cuh describes.
struct ASHLAR_DATA alignas(4) Lookahead {
  int tiles, rows, blocks;
  int last_block;  // all the blocks, less those
};

template <class T>
struct ASHLAR_ARGUMENTS Product {
  alignas(16) Sum<T> alpha;
  alignas(16) Sum<T> beta;
  alignas(16) const int* offsets;
  const int* columns;
  const unsigned short* codes;  // narrow columns, or null
  const int* pages;             // the first column of each page of each tile; negative if the tile is not narrow
  const T* values;
  const T* x;
  T* y;
  const TileStart* tiles;
  const int* tile_order;  // which tile each thread block takes, or null for its own number
  Sum<T>* carries;
  i64 value_count;
  i64 tile_length;
  Divisor height, width;  // of a block
  int block_rows;
  int tile_count;
  int block_length;
  int rows_per_tile;  // streaming kernel, when there is no table of tiles
  Flag column_major;
  Flag allow_bulk_copy;
  int slab_rows;  // streaming kernel: the part of a block that the threads cover at once
  int slab_columns;
  int lanes;        // kernels with a group of threads on each row
  int panel_count;  // the kernel on copies of x
  Lookahead lookahead;
};

struct Tile {
  int index;
  int first_row, first_block;
  int rows;  // that close in this tile
  int blocks;
};

template <class T>
__device__ inline Tile load_tile(const Product<T>& p, int index) {
  const TileStart start = p.tiles[index], end = p.tiles[index + 1];
  return {index, start.row, start.block, end.row - start.row, end.block - start.block};
}

template <class T>
__device__ inline Sum<T>* head_carry(const Product<T>& p, int tile) {
  return p.carries + i64(2) * tile * p.height.value;
}

template <class T>
__device__ inline Sum<T>* tail_carry(const Product<T>& p, int tile) {
  return head_carry(p, tile) + p.height.value;
}

// y[index] = alpha sum + beta y[index], without reading y when beta is zero.
template <class T>
__device__ inline void update(const Product<T>& p, i64 index, Sum<T> sum) {
  Sum<T> result = p.alpha * sum;
  if (!is_zero(p.beta)) result = multiply_add(p.beta, widen(p.y[index]), result);
  narrow(p.y[index], result);
}

// Delivers the sum for row `r` of the tile's block row number `segment`.
template <class T>
__device__ inline void deliver(const Product<T>& p, const Tile& tile, int segment, bool began_earlier, int r,
                               Sum<T> sum) {
  if (segment == tile.rows) {
    tail_carry(p, tile.index)[r] = sum;
  } else if (began_earlier) {
    head_carry(p, tile.index)[r] = sum;
  } else {
    update(p, i64(tile.first_row + segment) * p.height.value + r, sum);
  }
}

}  // namespace ashlar
