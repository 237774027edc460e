// Puts a triangle's rows in an order in which each follows all that it needs.
//
// Neighbouring rows form groups. A group's level is one more than the highest of those that it needs.
#pragma once

#include "common/canonical.cuh"
#include "common/element.cuh"
#include "common/time_slice.cuh"

namespace ashlar {

// A row, and its entries strictly within the triangle. The row is negative if there is none.
struct ASHLAR_DATA alignas(16) RowTask {
  int row, first_block, first, end;
};

struct ASHLAR_ARGUMENTS TriangleAnalysis {
  Canonical<char> matrix;
  int* levels;  // of each group, from 1; zeros at first
  const int* order;
  RowTask* tasks;
  unsigned* totals;  // the highest level, and the triangle's entries over 32
  Tickets tickets;   // one for each 32 groups
  int group, groups;
  Flag is_upper;
  int diagonal;  // the size of the diagonal blocks that the triangle leaves out
};

__device__ inline RowTask row_task(const TriangleAnalysis& p, int row) {
  const int corner = row / p.diagonal * p.diagonal;
  if (!p.is_upper) return {row, p.matrix.first_block(row), 0, p.matrix.entries_before(row, corner)};
  return {row, p.matrix.first_block(row), p.matrix.entries_before(row, corner + p.diagonal),
          p.matrix.entries_before(row, p.matrix.size)};
}

// A thread takes a group. Warps draw tickets as they start, so each waits only for warps that are running.
// Within a warp no lane blocks, and levels pass by shuffles.
//
// A warp takes one ticket, and gives it up if it is waiting when the time is over. Resident warps that drew
// one ticket after another were 1.2 to 1.8 times slower on an H200.
ASHLAR_KERNEL ashlar_find_levels(const __grid_constant__ TriangleAnalysis analysis) {
  const TriangleAnalysis& p = analysis;
  TimeSlice slice = p.tickets.begin();
  const int lane = threadIdx.x % kWarp;
  const unsigned ticket = p.tickets.draw();
  const i64 warp_first = i64(ticket) * kWarp;
  const bool exists = warp_first + lane < p.groups;
  const int own = !exists ? 0 : p.is_upper ? p.groups - 1 - warp_first - lane : warp_first + lane;
  // An earlier launch may have finished this ticket, and counted it in the totals.
  if (p.tickets.first > 0 && __all_sync(kAllLanes, !exists || __ldcg(p.levels + own) != 0)) return;
  // The rows of a block have the same columns.
  const int rows =
      min(p.matrix.size - own * p.group, p.group == p.matrix.height && p.group == p.matrix.width ? 1 : p.group);
  RowTask task{own * p.group - 1, 0, 0, 0};
  int level = 1, previous = own;
  unsigned neighbours = 0, entries = 0;
  bool has_walked = !exists;
  for (unsigned finished = __ballot_sync(kAllLanes, !exists); finished != kAllLanes;) {
    while (!has_walked) {
      if (task.first == task.end) {
        has_walked = task.row + 1 == own * p.group + rows;
        if (!has_walked) task = row_task(p, task.row + 1);
        entries = max(entries, task.end - task.first);
        continue;
      }
      const int needed = p.matrix.column(task.first_block, task.first) / p.group;
      const i64 needed_lane = (p.is_upper ? p.groups - 1 - needed : needed) - warp_first;
      if (needed != own && needed_lane >= 0 && !(finished >> needed_lane & 1)) {
        neighbours |= 1u << needed_lane;
      } else if (needed != own && needed != previous) {
        // A level that is in the L1 cache is final.
        int found = __ldca(p.levels + needed);
        if (found == 0) found = *static_cast<volatile int*>(p.levels + needed);
        if (found == 0) break;
        level = max(level, found + 1);
        previous = needed;
      }
      ++task.first;
    }
    while (unsigned ready = __ballot_sync(kAllLanes, has_walked && !(neighbours & ~finished)) & ~finished) {
      if (ready >> lane & 1) *static_cast<volatile int*>(p.levels + own) = level;
      for (finished |= ready; ready; ready &= ready - 1) {
        const int other = __ffs(ready) - 1, found = shuffle(level, other);
        if (neighbours >> other & 1) level = max(level, found + 1);
      }
    }
    if (finished != kAllLanes && p.tickets.gives_up(slice, ticket)) return;
  }
  entries = sum_lanes(min(entries, 1024u), kWarp);
  for (int distance = 1; distance < kWarp; distance *= 2) level = max(level, exchange(level, distance));
  if (lane > 0) return;
  atomicMax(p.totals, level);
  atomicAdd(p.totals + 1, (entries + kWarp / 2) / kWarp);
}

// A thread takes one place in the order of rows.
ASHLAR_KERNEL ashlar_list_row_tasks(const __grid_constant__ TriangleAnalysis analysis) {
  const TriangleAnalysis& p = analysis;
  if (item() >= i64(p.groups) * p.group) return;
  const int within = item() % p.group;
  const i64 row = i64(p.order[item() / p.group]) * p.group + (p.is_upper ? p.group - 1 - within : within);
  p.tasks[item()] = row < p.matrix.size ? row_task(p, row) : RowTask{-1, 0, 0, 0};
}

template <class T>
struct ASHLAR_ARGUMENTS DiagonalCheck {
  Canonical<T> matrix;
  unsigned* worst;  // twice the rows from the first bad one on, plus 1 if it has a diagonal entry
};

template <class T>
ASHLAR_FAMILY(256)
check_diagonal(const DiagonalCheck<T>& p) {
  if (item() >= p.matrix.size) return;
  T value{};
  const bool is_stored = p.matrix.find(item(), item(), value);
  if (is_zero(widen(value))) atomicMax(p.worst, 2 * unsigned(p.matrix.size - item()) + is_stored);
}

}  // namespace ashlar
