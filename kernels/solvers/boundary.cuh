// Adds the terms of a product that come from other ranks, as src/ops/boundary.rs describes.
//
// A group of lanes takes one line of a block row for one vector, and walks back from the row's end while the columns
// are ghosts. Each output has one owner, whose lanes' sums are joined in a fixed order.
#pragma once

#include "multigrid/convert.cuh"

namespace ashlar {

// Mirrors `LANES` on the host.
constexpr int kBoundaryLanes = 8;

template <class T>
struct ASHLAR_ARGUMENTS BoundaryProduct {
  const int* offsets;
  const int* columns;
  const T* values;
  i64 block_step, value_step;  // from one block to the next, and from one value of a block to the next
  const int* rows;
  i64 row_count;
  int first_ghost, height, width, vectors;
  const int* arrivals;
  const T* ghosts;
  double factor;
  T* y;
  i64 y_step;
  double* wide_y;        // if present, it takes the place of y, as in a step of multigrid's cycle
  const unsigned* keys;  // the terms are then scaled back, by these and the unit
  double unit;
};

template <class T>
ASHLAR_FAMILY(256)
add_boundary_terms(const BoundaryProduct<T>& p) {
  const i64 output = item() / kBoundaryLanes, lines = p.row_count * p.height;
  const bool exists = output < lines * p.vectors;
  const int lane = threadIdx.x % kBoundaryLanes, vector = output / lines;
  const unsigned place = output - vector * lines, line = place % p.height;
  const i64 row = p.rows[place / p.height];
  T sum{};
  for (int block = p.offsets[row + 1] - 1 - lane; exists && block >= p.offsets[row]; block -= kBoundaryLanes) {
    const int ghost = p.columns[block] - p.first_ghost;
    if (ghost < 0) break;
    const T* const x = p.ghosts + (i64(p.arrivals[ghost]) * p.vectors + vector) * p.width;
    const T* const values = p.values + block * p.block_step + line * p.width * p.value_step;
#pragma unroll 1
    for (int c = 0; c < p.width; ++c) sum = multiply_add(values[c * p.value_step], x[c], sum);
  }
  sum = scaled(p.factor, sum_lanes(sum, kBoundaryLanes));
  if (!exists || lane > 0) return;
  const i64 unknown = vector * p.y_step + row * p.height + line;
  if (p.wide_y) {
    auto& y = reinterpret_cast<decltype(in_double(sum))*>(p.wide_y)[unknown];
    y = y + scaled(size_factor(p.keys[vector]), scaled(p.unit, in_double(sum)));
  } else {
    p.y[unknown] = p.y[unknown] + sum;
  }
}

}  // namespace ashlar
