// A breadth-first search of every component at once, with a launch for each level.
//
// The queue holds spans of the vertices' neighbours, and a warp takes one, so a hub keeps nothing waiting. Within a
// level they come in any order. Each vertex's level is the same whatever that order is.
#pragma once

#include "reorder/graph.cuh"

namespace ashlar {

// A level's part of the queue.
struct ASHLAR_DATA QueuePart {
  unsigned first, count;
};

struct ASHLAR_ARGUMENTS Search {
  Graph graph;
  int* levels;  // of each vertex, from 0; negative until it is reached
  Span* queue;
  QueuePart* parts;  // of each level; zeros at first

  // The level starts at `first` in the queue.
  __device__ void enqueue(int vertex, int level, unsigned first) const {
    const unsigned spans = (unsigned(graph.neighbours(vertex)) + kSpanEntries - 1) / kSpanEntries;
    const unsigned place = first + atomicAdd(&parts[level].count, spans);
    for (unsigned i = 0; i < spans; ++i) queue[place + i] = {vertex, i * kSpanEntries};
  }
};

// A thread takes a vertex. `labels` names its component, and `roots` has the root of each.
ASHLAR_KERNEL ashlar_start_search(Search search, const int* labels, const int* roots, i64 vertices) {
  if (item() >= vertices) return;
  const bool is_root = roots[labels[item()]] == item();
  search.levels[item()] = is_root ? 0 : -1;
  if (is_root) search.enqueue(item(), 0, 0);
}

// Finds the level after this one. The host does not know its size, so a warp takes every so many spans.
ASHLAR_KERNEL ashlar_search_level(Search search, int level) {
  const QueuePart part = search.parts[level];
  const unsigned next = part.first + part.count;
  if (item() == 0) search.parts[level + 1].first = next;
  const i64 warps = i64(gridDim.x) * blockDim.x / kWarp;
  for (i64 place = part.first + item() / kWarp; place < next; place += warps) {
    const Span span = search.queue[place];
    const unsigned end = span.end(search.graph.neighbours(span.row));
    for (unsigned number = span.first + threadIdx.x % kWarp; number < end; number += kWarp) {
      const int vertex = search.graph.neighbour(span.row, number);
      // The plain read may be stale, and only spares most atomics. The exchange decides.
      const bool is_new = search.levels[vertex] < 0 && atomicCAS(search.levels + vertex, -1, level + 1) < 0;
      if (is_new) search.enqueue(vertex, level + 1, next);
    }
  }
}

}  // namespace ashlar
