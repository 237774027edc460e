// How the direct solver's fronts lie in memory. src/solvers/direct/cuda/layout.rs is the host's side.
//
// A front's rows are cut into tiles: first its pivots, then its border. Its part of a factor is a panel for each tile
// of pivots, stored by columns from that tile's first row down. Its update is a packed lower triangle. LU has all of
// this twice, and the second side holds the transpose of the upper triangle.
//
// The factors are A = G inverse(D) H', where H is G's conjugate or the second side. A diagonal tile holds the matrix M
// that eliminates it, with any exchanges, so no other kernel knows of pivoting and every solve with it is a product.
#pragma once

#include "common/reals.cuh"

namespace ashlar {

constexpr int kFrontTile = 64;

template <class T>
__device__ inline T conjugate_if(T value, bool condition) {
  return condition ? conjugate(value) : value;
}

__device__ inline double scaled(double value, double factor) { return value * factor; }
__device__ inline Wide scaled(Wide value, double factor) { return {value.re * factor, value.im * factor}; }

template <class T>
__device__ inline T real_part(T value) {
  return from_real<T>(to_wide(value).re);
}

struct ASHLAR_DATA FrontLayout {
  i64 factor, update;  // where its values start, on the first side
  i64 border;          // and its part of `borders` and `maps`
  i64 bounds;
  i64 work;  // its first row among those of all fronts
  int first, pivots, rows;
  int first_child, children;
  int pivot_tiles;

  __device__ int tiles() const { return pivot_tiles + (rows - pivots + kFrontTile - 1) / kFrontTile; }

  __device__ int start(int tile) const {
    return tile < pivot_tiles ? tile * kFrontTile : pivots + (tile - pivot_tiles) * kFrontTile;
  }

  __device__ int size(int tile) const { return min(kFrontTile, (tile < pivot_tiles ? pivots : rows) - start(tile)); }

  // The distance between a panel's columns.
  __device__ int height(int panel) const { return rows - panel * kFrontTile; }

  // Where a row starts in a panel.
  __device__ i64 place(int row, int panel) const {
    const i64 skipped = panel * kFrontTile;
    return factor + skipped * (2 * i64(rows) + kFrontTile - skipped) / 2 + (row - skipped);
  }

  // Where a column of the update would start, if it began at the border's first row.
  __device__ i64 update_column(int column) const { return update + column * (2 * i64(rows - pivots) - 1 - column) / 2; }
};

struct ASHLAR_DATA TileTask {
  int front, row, column;
};

struct ASHLAR_ARGUMENTS FrontTree {
  const FrontLayout* fronts;
  const int* borders;  // the positions of each front's border
  const int* maps;     // the rows of its parent that those are
  const int* bounds;   // for each tile of that parent and its end, the first of the map that is not before it
};

// A bit for each of a front's next 32 children that has rows in both of two tiles. Every warp finds this for itself.
__device__ inline unsigned children_in(const FrontTree& tree, const FrontLayout& front, int first, int tile,
                                       int other) {
  const int number = first + threadIdx.x % kWarp;
  bool has_both = false;
  if (number < front.children) {
    const int* bounds = tree.bounds + tree.fronts[front.first_child + number].bounds;
    has_both = (bounds[tile] < bounds[tile + 1]) & (bounds[other] < bounds[other + 1]);
  }
  return __ballot_sync(kAllLanes, has_both);
}

template <class T>
struct ASHLAR_ARGUMENTS FrontValues {
  T* factors;
  T* updates;
  T* inverse_pivots;
  i64 side_factors, side_updates;  // from one side to the other
  int sides;
  Flag is_hermitian;
};

}  // namespace ashlar
