// Grows compact cells of nodes from seeds, by one breadth-first search from all of them at once.
//
// There is a seed among every `spacing` nodes. A node's label is its level, and then the number of its seed. It takes
// the least label that reaches it, so the order of the threads does not matter.
#pragma once

#include "common/warp.cuh"
#include "locality/nodes.cuh"

namespace ashlar {

// src/ops/locality/groups/cuda.rs mirrors these.
constexpr int kMostLevels = 48, kGrowthNodes = 1024;

constexpr int kCellBits = 24, kCellMask = (1 << kCellBits) - 1, kNoLabel = 0x7fffffff;

ASHLAR_KERNEL ashlar_seed_cells(unsigned nodes, unsigned spacing, int* labels) {
  if (item() >= nodes) return;
  const unsigned node = item(), cell = node / spacing;
  unsigned noise = (cell + 1) * 0x9e3779b1u;
  noise = (noise ^ noise >> 15) * 0x85ebca6bu;
  labels[node] = node % spacing == __umulhi(noise ^ noise >> 13, spacing) ? cell : kNoLabel;
}

// Labels the neighbours of one level's nodes. A thread block finds those among kGrowthNodes, and eight lanes take each.
// It counts them in `level_sizes`, and adds their rows' lengths and `row_weight` to `weights`, by cell and then level.
ASHLAR_KERNEL ashlar_grow_cells(MeshRows rows, int level, int row_weight, int* labels, int* weights, int* level_sizes) {
  constexpr int kLanes = 8;
  __shared__ MeshRow front[kGrowthNodes];
  __shared__ int next_labels[kGrowthNodes];
  __shared__ int size;
  if (threadIdx.x == 0) size = 0;
  __syncthreads();
  const i64 first = i64(blockIdx.x) * kGrowthNodes + threadIdx.x;
  int own[kGrowthNodes / 256];
#pragma unroll
  for (int d = 0; d < kGrowthNodes / 256; ++d) {
    own[d] = first + d * 256 < rows.nodes ? labels[first + d * 256] : kNoLabel;
  }
#pragma unroll
  for (int d = 0; d < kGrowthNodes / 256; ++d) {
    if (own[d] >> kCellBits != level) continue;
    const MeshRow row = rows.row(first + d * 256);
    const int place = atomicAdd(&size, 1);
    front[place] = row;
    next_labels[place] = own[d] + (1 << kCellBits);
    atomicAdd(weights + i64(own[d] & kCellMask) * kMostLevels + level, row.length + row_weight);
  }
  __syncthreads();
  if (threadIdx.x == 0 && size > 0) atomicAdd(level_sizes + level, size);
#pragma unroll 1
  for (int place = threadIdx.x / kLanes; place < size; place += 256 / kLanes) {
    const MeshRow row = front[place];
    const int label = next_labels[place];
#pragma unroll 1
    for (int k = threadIdx.x % kLanes; k < row.length; k += 2 * kLanes) {
      int* const one = labels + rows.column(row, k);
      int* const other = labels + rows.column(row, min(k + kLanes, row.length - 1));
      // A stale label is too great, and costs only an atomic.
      const bool lowers[2] = {*one > label, *other > label};
      if (lowers[0]) atomicMin(one, label);
      if (lowers[1]) atomicMin(other, label);
    }
  }
}

// A cell has two parts. Its core is as many of its first `levels` levels as weigh no more than `most_weight`, and its
// shell is the rest. That is all surface, so it weighs half as much again, for its halo.
ASHLAR_KERNEL ashlar_split_cells(const int* weights, int cells, int levels, int most_weight, int* core_levels,
                                 int* part_weights) {
  if (item() >= cells) return;
  int core = 0, total = 0, inner_levels = 0;
#pragma unroll 6
  for (int level = 0; level < levels; ++level) {
    total += min(weights[item() * kMostLevels + level], most_weight + 1);
    if (total <= most_weight) core = total, inner_levels = level + 1;
  }
  core_levels[item()] = inner_levels;
  part_weights[2 * item()] = core;
  part_weights[2 * item() + 1] = 3 * (total - core) / 2;
}

// Turns labels into the numbers of parts. A node that no seed has reached joins the shell of the cell whose seed it is
// numbered near. Neither it nor a node past the `levels` has been weighed yet.
ASHLAR_KERNEL ashlar_label_parts(MeshRows rows, const int* core_levels, int levels, int row_weight, unsigned spacing,
                                 int* labels, int* part_weights) {
  if (item() >= rows.nodes) return;
  const int label = labels[item()], level = label >> kCellBits;
  const int cell = label == kNoLabel ? unsigned(item()) / spacing : label & kCellMask;
  const int part = labels[item()] = 2 * cell + (level >= core_levels[cell]);
  if (level >= levels) atomicAdd(part_weights + part, rows.row(item()).length + row_weight);
}

}  // namespace ashlar
