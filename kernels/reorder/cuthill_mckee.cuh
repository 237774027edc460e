// The Cuthill-McKee order, from the levels of a search. It is the one that a serial search gives.
//
// A vertex's rank is its place by degree, and then by number. Its parent is its earliest neighbour in the level before.
// A level is put in order by parents, and then by ranks. Threads meet only in integer minima and maxima.
#pragma once

#include "reorder/search.cuh"

namespace ashlar {

// Raises each component's key to that of its lowest rank in its deepest level. A thread takes a rank.
ASHLAR_KERNEL ashlar_find_farthest(const int* by_rank, const int* levels, const int* labels, i64 vertices,
                                   u64* farthest) {
  if (item() >= vertices) return;
  const int vertex = by_rank[item()];
  const u64 key = u64(levels[vertex]) << 32 | ~unsigned(item());
  u64* const largest = farthest + labels[vertex];
  if (key > __ldcg(largest)) atomicMax(largest, key);
}

// Where a search went deeper than the one before, the next starts from its farthest vertex. A thread takes a label.
// `depths` are zeros at first.
ASHLAR_KERNEL ashlar_move_roots(const u64* farthest, const int* by_rank, i64 vertices, int* depths, int* roots,
                                int* any_moved) {
  if (item() >= vertices) return;
  const int depth = farthest[item()] >> 32;
  if (depth <= depths[item()]) return;
  depths[item()] = depth;
  roots[item()] = by_rank[~unsigned(farthest[item()])];
  *any_moved = 1;
}

// For each vertex of a level, finds its parent's place in the order. A warp takes one of the level's spans.
ASHLAR_KERNEL ashlar_find_parents(Graph graph, const Span* spans, i64 count, const int* levels, int level,
                                  const int* places, int* parent_places) {
  if (item() / kWarp >= count) return;
  const Span span = spans[item() / kWarp];
  const unsigned end = span.end(graph.neighbours(span.row));
  for (unsigned number = span.first + threadIdx.x % kWarp; number < end; number += kWarp) {
    const int vertex = graph.neighbour(span.row, number);
    if (levels[vertex] < level) atomicMin(parent_places + span.row, places[vertex]);
  }
}

struct ASHLAR_ARGUMENTS LevelOrder {
  const int* members;  // by rank
  int count;
  int first;    // the level's first place
  int* order;   // the vertex at each place
  int* places;  // the place of each vertex

  __device__ void put(int member, int within) const {
    order[first + within] = members[member];
    places[members[member]] = first + within;
  }
};

// A warp takes a member, and counts those that come before it.
ASHLAR_KERNEL ashlar_order_narrow_level(LevelOrder unordered, const int* parent_places) {
  const int member = item() / kWarp;
  if (member >= unordered.count) return;
  const int parent = parent_places[unordered.members[member]];
  int before = 0;
#pragma unroll 4
  for (int other = threadIdx.x % kWarp; other < unordered.count; other += kWarp) {
    const int other_parent = parent_places[unordered.members[other]];
    before += other_parent < parent || (other_parent == parent && other < member);
  }
  before = sum_lanes(before, kWarp);
  if (threadIdx.x % kWarp == 0) unordered.put(member, before);
}

// `sorted` lists the members' numbers by their parents.
ASHLAR_KERNEL ashlar_order_wide_level(LevelOrder unordered, const int* sorted) {
  if (item() < unordered.count) unordered.put(sorted[item()], item());
}

}  // namespace ashlar
