// What the kernels of C = alpha A B + beta C share. B's rows are contiguous, and C has any steps.
//
// A long block row is cut into pieces. Their sums go to `partials`, and a last kernel adds those in order.
#pragma once

#include "common/items.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS DenseProduct {
  alignas(16) Sum<T> alpha;
  alignas(16) Sum<T> beta;
  alignas(16) const int* offsets;
  const int* columns;
  const T* values;
  const T* b;
  T* c;
  const int* piece_offsets;  // where each block row's pieces start
  const int* piece_rows;
  Sum<T>* partials;  // for each piece, its rows of C
  i64 c_row_step, c_col_step;
  unsigned b_stride, piece_blocks, slab_blocks;  // the last two count thread blocks
  int n, block_rows, height, width;
  int row_step, col_step;  // within a block
  int pieces, piece_length, longest_whole;
  int column_lanes_log2, block_lanes_log2;
  Flag allow_groups;  // of warps, on Hopper's tensor cores
};

template <class T>
__device__ inline void store_result(const DenseProduct<T>& p, T& to, Sum<T> sum) {
  narrow(to, is_zero(p.beta) ? p.alpha * sum : multiply_add(p.beta, widen(to), p.alpha * sum));
}

template <class T>
__device__ inline void store_result(const DenseProduct<T>& p, i64 row, i64 column, Sum<T> sum) {
  store_result(p, p.c[row * p.c_row_step + column * p.c_col_step], sum);
}

// A thread takes one value of one piece, and acts if that is its row's first.
template <class T>
ASHLAR_FAMILY(256)
spmm_finish(const DenseProduct<T>& p) {
  const i64 size = i64(p.height) * p.n, piece = item() / size, within = item() - piece * size;
  if (piece >= p.pieces) return;
  const int row = p.piece_rows[piece], end = p.piece_offsets[row + 1];
  if (piece != p.piece_offsets[row]) return;
  Sum<T> sum{};
#pragma unroll 8
  for (int other = piece; other < end; ++other) sum = sum + p.partials[other * size + within];
  store_result(p, i64(row) * p.height + within / p.n, within % p.n, sum);
}

// Writes the number of pieces of each block row, which is 0 for one that stays whole.
ASHLAR_KERNEL ashlar_count_pieces(const int* offsets, i64 rows, i64 longest_whole, i64 piece_length, int* counts) {
  if (item() >= rows) return;
  const int length = offsets[item() + 1] - offsets[item()];
  counts[item()] = length > longest_whole ? (length + piece_length - 1) / piece_length : 0;
}

}  // namespace ashlar
