// The products of a factorisation. A thread block takes one tile of one side of a front, and each of its four warps a
// quarter of that.
//
// Every entry has one owner, which adds the products in order, then the children in order, and then what was there.
#pragma once

#include "dense/patch.cuh"
#include "direct/fronts.cuh"

namespace ashlar {

constexpr int kTileThreads = 128;
constexpr int kTileWarps = kTileThreads / kWarp;

// Some columns of two operands in shared memory. The padding spreads a warp's reads over the banks.
template <class T>
struct TileStage {
  static constexpr int kDepth = 128 / sizeof(T);
  T left[kDepth][kFrontTile + 32 / sizeof(T)];
  T right[kDepth][kFrontTile + 32 / sizeof(T)];
};

// The same on their way from global memory. Half a warp takes a column.
template <class T>
struct TileFetch {
  static constexpr int kLanes = 16;
  static constexpr int kStep = kTileThreads / kLanes;
  static constexpr int kColumns = TileStage<T>::kDepth / kStep;
  static constexpr int kRows = kFrontTile / kLanes;
  T left[kColumns][kRows], right[kColumns][kRows], factors[kColumns];

  // The operands have so many rows, and `depth` more columns. Without `pivots` every factor is one.
  __device__ void load(const T* from_left, const T* from_right, const T* pivots, int height, int2 rows, int depth) {
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      const int column = threadIdx.x / kLanes + c * kStep;
      const i64 first = i64(column) * height + threadIdx.x % kLanes;
      factors[c] = pivots && column < depth ? -pivots[column] : from_real<T>(1);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const int row = threadIdx.x % kLanes + r * kLanes;
        left[c][r] = column < depth && row < rows.x ? from_left[first + r * kLanes] : T{};
        right[c][r] = column < depth && row < rows.y ? from_right[first + r * kLanes] : T{};
      }
    }
  }

  __device__ void store(TileStage<T>& stage, bool is_hermitian) const {
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const int column = threadIdx.x / kLanes + c * kStep;
        const int row = threadIdx.x % kLanes + r * kLanes;
        stage.left[column][row] = left[c][r];
        stage.right[column][row] = factors[c] * conjugate_if(right[c][r], is_hermitian);
      }
    }
  }
};

template <class T, bool kOnTensorCores>
struct TileSums {
  using Half = Patch<T, kOnTensorCores>;
  Half halves[2];

  __device__ static int top() { return threadIdx.x / kWarp % 2 * (kFrontTile / 2); }
  __device__ static int side() { return threadIdx.x / kWarp / 2 * (kFrontTile / 2); }

  // Adds a product of `depth` columns. `fetch(next, first)` loads some from `first` on, while the warps that
  // `have_work` multiply those before.
  template <class Fetch>
  __device__ void add_product(TileStage<T> (&stages)[2], int depth, bool is_hermitian, bool have_work, Fetch fetch) {
    constexpr int kDepth = TileStage<T>::kDepth;
    TileFetch<T> next;
    if (depth > 0) fetch(next, 0);
    for (int first = 0; first < depth; first += kDepth) {
      TileStage<T>& stage = stages[first / kDepth % 2];
      next.store(stage, is_hermitian);
      __syncthreads();
      if (first + kDepth < depth) fetch(next, first + kDepth);
      if (!have_work) continue;
#pragma unroll
      for (int k = 0; k < kDepth; k += kPatchDepth) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const int row = top() + half * kPatchRows + Half::row(0);
          halves[half].add(
              Strips<4>{}, k, [&](int lower, int k) { return stage.left[k][row + lower * (kPatchRows / 2)]; },
              [&](int k, int strip, int column) { return stage.right[k][side() + strip * kStrip + column]; });
        }
      }
    }
  }

  // Calls `visit(column, rows)` for each column of this thread's. `rows(visit)` then gives it each row and its sum.
  template <class Visit>
  __device__ void for_each_column(Visit visit) {
#pragma unroll
    for (int c = 0; c < 8; ++c) {
      visit(side() + Half::column(c / 2, c % 2), [&](auto visit_row) {
#pragma unroll
        for (int r = 0; r < 4; ++r)
          visit_row(top() + r / 2 * kPatchRows + Half::row(r % 2 * 2), halves[r / 2].sums[c / 2][r % 2 * 2 + c % 2]);
      });
    }
  }
};

template <class T>
struct ASHLAR_ARGUMENTS TileWork {
  FrontTree tree;
  FrontValues<T> values;
  const TileTask* tasks;
  int first_panel, end_panel;  // those to update with; a front may end sooner
  Flag uses_tensor_cores;
};

// What one child has for a tile.
struct ChildPart {
  i64 columns[kFrontTile];  // where each of the tile's columns lies in its update, or -1
  int rows[kFrontTile];
};

// A warp fills this for one child.
__device__ inline void find_child_part(ChildPart& part, const FrontTree& tree, const FrontLayout& front, TileTask task,
                                       int number) {
  const int lane = threadIdx.x % kWarp;
  const FrontLayout child = tree.fronts[front.first_child + number];
  const int* bounds = tree.bounds + child.bounds;
  const int2 rows = {bounds[task.row], bounds[task.row + 1]};
  const int2 columns = {bounds[task.column], bounds[task.column + 1]};
  const int* map = tree.maps + child.border;
  for (int i = lane; i < kFrontTile; i += kWarp) part.columns[i] = part.rows[i] = -1;
  __syncwarp();
#pragma unroll
  for (int i = lane; i < kFrontTile; i += kWarp) {
    const int row = rows.x + i;
    const int column = columns.x + i;
    if (row < rows.y) part.rows[map[row] - front.start(task.row)] = row;
    if (column < columns.y) part.columns[map[column] - front.start(task.column)] = child.update_column(column);
  }
}

// Each warp finds where one child's part lies, and then all add those parts.
template <class Sums, class T>
__device__ inline void add_children(Sums& sums, const FrontTree& tree, const FrontLayout& front, TileTask task,
                                    const T* updates, ChildPart (&parts)[kTileWarps]) {
  const int warp = threadIdx.x / kWarp;
  for (int first = 0; first < front.children; first += kWarp) {
    for (unsigned left = children_in(tree, front, first, task.row, task.column); left != 0;) {
      int count = 0;
      int own = -1;
      for (; count < kTileWarps && left != 0; ++count, left &= left - 1) {
        if (count == warp) own = first + __ffs(left) - 1;
      }
      __syncthreads();
      if (own >= 0) find_child_part(parts[warp], tree, front, task, own);
      __syncthreads();
      for (int child = 0; child < count; ++child) {
        sums.for_each_column([&](int column, auto rows) {
          const i64 source = parts[child].columns[column];
          rows([&](int row, T& sum) {
            const int its_row = parts[child].rows[row];
            const bool is_stored = source >= 0 && its_row >= 0 && !(task.row == task.column && row < column);
            sum = sum + (is_stored ? updates[source + its_row] : T{});
          });
        });
      }
    }
  }
}

template <class T, bool kOnTensorCores>
__device__ inline void update_tile(const TileWork<T>& work, TileStage<T> (&stages)[2], ChildPart (&parts)[kTileWarps]) {
  using Sums = TileSums<T, kOnTensorCores>;
  const FrontValues<T>& values = work.values;
  const TileTask task = work.tasks[blockIdx.x / values.sides];
  const int side = blockIdx.x % values.sides;
  const FrontLayout front = work.tree.fronts[task.front];
  const int2 size = {front.size(task.row), front.size(task.column)};
  const int2 start = {front.start(task.row), front.start(task.column)};
  const bool is_diagonal = task.row == task.column;
  T* const own = values.factors + side * values.side_factors;
  const T* const other = values.factors + (values.sides - 1 - side) * values.side_factors;

  Sums sums;
  const int first_pivot = work.first_panel * kFrontTile;
  const int depth = min(min(work.end_panel, front.pivot_tiles) * kFrontTile, front.pivots) - first_pivot;
  const bool have_work = Sums::top() < size.x && Sums::side() < size.y && !(is_diagonal && Sums::top() < Sums::side());
  sums.add_product(stages, depth, values.is_hermitian, have_work, [&](TileFetch<T>& next, int done) {
    const int pivot = first_pivot + done;
    const int panel = pivot / kFrontTile;
    const i64 column = front.place(0, panel) + i64(pivot % kFrontTile) * front.height(panel);
    next.load(own + column + start.x, other + column + start.y, values.inverse_pivots + front.first + pivot,
              front.height(panel), size, depth - done);
  });

  // The first update of a tile also assembles it.
  T* const updates = values.updates + side * values.side_updates;
  if (work.first_panel == 0) add_children(sums, work.tree, front, task, updates, parts);

  if (!have_work) return;
  const auto is_inside = [&](int row, int column) {
    return row < size.x && column < size.y && !(is_diagonal && row < column);
  };
  const bool is_in_factor = task.column < front.pivot_tiles;
  const auto column_at = [&](int column) {
    return is_in_factor ? own + front.place(start.x, task.column) + i64(column) * front.height(task.column)
                        : updates + front.update_column(start.y - front.pivots + column) + (start.x - front.pivots);
  };
  if (is_in_factor) {
    sums.for_each_column([&](int column, auto rows) {
      const T* const earlier = column_at(column);
      rows([&](int row, T& sum) { sum = sum + (is_inside(row, column) ? earlier[row] : T{}); });
    });
  }
  sums.for_each_column([&](int column, auto rows) {
    T* const target = column_at(column);
    rows([&](int row, T& sum) {
      if (is_inside(row, column)) target[row] = sum;
    });
  });
}

// Subtracts the share of some panels from tiles to their right.
template <class T>
ASHLAR_FAMILY(128, 3)
update_tiles(const TileWork<T>& work) {
  __shared__ TileStage<T> stages[2];
  __shared__ ChildPart parts[kTileWarps];
#if __CUDA_ARCH__ >= 800
  if (work.uses_tensor_cores) return update_tile<T, true>(work, stages, parts);
#endif
  update_tile<T, false>(work, stages, parts);
}

template <class T, bool kOnTensorCores>
__device__ inline void eliminate_tile(const TileWork<T>& work, TileStage<T> (&stages)[2]) {
  using Sums = TileSums<T, kOnTensorCores>;
  const FrontValues<T>& values = work.values;
  const TileTask task = work.tasks[blockIdx.x / values.sides];
  const int side = blockIdx.x % values.sides;
  const FrontLayout front = work.tree.fronts[task.front];
  const int2 size = {front.size(task.row), front.size(task.column)};
  const int height = front.height(task.column);
  T* const tile = values.factors + side * values.side_factors + front.place(front.start(task.row), task.column);
  const T* const diagonal = values.factors + (values.sides - 1 - side) * values.side_factors +
                            front.place(front.start(task.column), task.column);

  Sums sums;
  const bool have_work = Sums::top() < size.x && Sums::side() < size.y;
  sums.add_product(stages, size.y, values.is_hermitian, have_work, [&](TileFetch<T>& next, int done) {
    const i64 skipped = i64(done) * height;
    next.load(tile + skipped, diagonal + skipped, nullptr, height, size, size.y - done);
  });
  // The last barrier of the product came after all of the tile was read.
  sums.for_each_column([&](int column, auto rows) {
    rows([&](int row, T& sum) {
      if (row < size.x && column < size.y) tile[i64(column) * height + row] = sum;
    });
  });
}

// Multiplies tiles below a diagonal one by the transpose of its M.
template <class T>
ASHLAR_FAMILY(128, 3)
eliminate_tiles(const TileWork<T>& work) {
  __shared__ TileStage<T> stages[2];
#if __CUDA_ARCH__ >= 800
  if (work.uses_tensor_cores) return eliminate_tile<T, true>(work, stages);
#endif
  eliminate_tile<T, false>(work, stages);
}

}  // namespace ashlar
