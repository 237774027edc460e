// Gives the rows and columns of a canonical pattern new numbers, and keeps it canonical.
//
// A group of lanes takes a new row, and ranks its columns by counting the lesser ones.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

// src/ops/locality/renumbering.rs mirrors these.
constexpr int kLongestRenumberedRow = 256, kRenumberingLanes = 8;

// Writes the length of each new row, and a zero after them.
ASHLAR_KERNEL ashlar_renumbered_lengths(const int* offsets, const int* old_numbers, i64 rows, int* lengths) {
  if (item() > rows) return;
  lengths[item()] = item() < rows ? offsets[old_numbers[item()] + 1] - offsets[old_numbers[item()]] : 0;
}

struct ASHLAR_ARGUMENTS RowRenumbering {
  const int* offsets;
  const int* columns;
  const int* old_numbers;
  const int* new_numbers;
  const int* new_offsets;
  i64 rows;
  int* new_columns;
  int* sources;  // where each block lay
};

ASHLAR_KERNEL ashlar_renumber_rows(const __grid_constant__ RowRenumbering renumbering) {
  const RowRenumbering& p = renumbering;
  // The odd pitch keeps the groups of a warp in different banks.
  __shared__ int all_columns[256 / kRenumberingLanes][kLongestRenumberedRow + 1];
  int* const columns = all_columns[threadIdx.x / kRenumberingLanes];
  const i64 row = min(item() / kRenumberingLanes, p.rows);
  const int first = p.new_offsets[row], length = row < p.rows ? p.new_offsets[row + 1] - first : 0;
  const int old_first = row < p.rows ? p.offsets[p.old_numbers[row]] : 0;
#pragma unroll 2
  for (int k = threadIdx.x % kRenumberingLanes; k < length; k += kRenumberingLanes) {
    columns[k] = p.new_numbers[p.columns[old_first + k]];
  }
  __syncwarp();
#pragma unroll 1
  for (int k = threadIdx.x % kRenumberingLanes; k < length; k += kRenumberingLanes) {
    const int column = columns[k];
    int place = first;
#pragma unroll 4
    for (int other = 0; other < length; ++other) place += columns[other] < column;
    p.new_columns[place] = column;
    p.sources[place] = old_first + k;
  }
}

}  // namespace ashlar
