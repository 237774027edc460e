// A checked matrix of square blocks, read as a graph of nodes that have `dim` unknowns each.
//
// Either the stored blocks are single entries that form dense blocks of that size, or they are a multiple of it.
// The matrix has fewer than 2^31 values.
#pragma once

#include "common/items.cuh"

namespace ashlar {

struct MeshRow {
  int first;   // in the stored columns
  int length;  // in nodes
  int part;    // which of a stored block row's nodes this is
};

struct ASHLAR_ARGUMENTS MeshRows {
  const int* offsets;
  const int* columns;
  unsigned nodes, dim;
  unsigned parts;  // the nodes of a stored block row; 0 if a node has several stored rows
  unsigned stored_dim;
  unsigned row_step, col_step;  // within a stored block

  __device__ MeshRow row(unsigned node) const {
    const int stored = parts == 1 ? node : parts == 0 ? node * dim : node / parts;
    const int first = __ldg(offsets + stored), length = __ldg(offsets + stored + 1) - first;
    if (parts == 0) return {first, int(length / dim), 0};
    return {first, int(length * parts), int(node - stored * parts)};
  }

  __device__ int column(MeshRow row, unsigned k) const {
    if (parts == 1) return __ldg(columns + row.first + k);
    if (parts == 0) return __ldg(columns + row.first + k * dim) / dim;
    return __ldg(columns + row.first + k / parts) * parts + k % parts;
  }

  // The number of the row's first block among those of all nodes.
  __device__ int first_block(MeshRow row) const {
    return parts == 0 ? row.first / (dim * dim) : row.first * parts * parts + row.part * row.length;
  }

  // The place of the first value of block `k`, and the distance between the rows of that block.
  __device__ int corner(MeshRow row, unsigned k) const {
    if (parts == 1) return (row.first + k) * dim * dim;
    if (parts == 0) return row.first + k * dim;
    return (row.first + k / parts) * stored_dim * stored_dim + (row.part * row_step + k % parts * col_step) * dim;
  }
  __device__ int step_down(int length) const { return parts == 0 ? length * dim : row_step; }
};

}  // namespace ashlar
