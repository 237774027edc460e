// Canonical block rows, read as rows of single entries. An entry's number counts along its row.
#pragma once

#include "common/items.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS Canonical {
  const int* offsets;
  const int* columns;
  const T* values;
  int height, width, row_step, col_step;  // of a block
  int size;                               // rows and columns from here on are ignored

  __device__ int first_block(int row) const { return offsets[row / height]; }

  // The number of the row's entries, and of those of all the rows above it.
  __device__ int length(int row) const { return (offsets[row / height + 1] - first_block(row)) * width; }
  __device__ i64 entries_above(int row) const {
    return i64(first_block(row)) * height * width + i64(row % height) * length(row);
  }

  __device__ int column(int first_block, int entry) const {
    return width == 1 ? columns[first_block + entry] : columns[first_block + entry / width] * width + entry % width;
  }

  __device__ T value(int row, int first_block, int entry) const {
    if (height == 1 && width == 1) return values[first_block + entry];
    return values[i64(first_block + entry / width) * height * width + i64(row % height) * row_step +
                  i64(entry % width) * col_step];
  }

  // The number of the row's entries that lie left of `column`.
  __device__ int entries_before(int row, int column) const {
    const int first = first_block(row), end = offsets[row / height + 1];
    const int block = lower_bound(columns, first, end, column / width);
    return (block - first) * width + (block < end && columns[block] == column / width ? column % width : 0);
  }

  __device__ bool has(int row, int column) const {
    const int end = offsets[row / height + 1];
    const int block = lower_bound(columns, first_block(row), end, column / width);
    return block < end && columns[block] == column / width;
  }

  // Whether the entry is stored. If so, it goes to `found`.
  __device__ bool find(int row, int column, T& found) const {
    const int entry = entries_before(row, column);
    if (entry == entries_before(row, column + 1)) return false;
    found = value(row, first_block(row), entry);
    return true;
  }
};

}  // namespace ashlar
