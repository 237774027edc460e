// Connected components, by a forest that all threads join at once. A warp takes a span of a row.
//
// A root is only ever hung below a lower vertex. So however the threads meet, each tree ends with its lowest vertex as
// its root.
#pragma once

#include "common/row_spans.cuh"

namespace ashlar {

// It halves the path as it goes. Any ancestor will do as a parent, so a stale write is harmless.
__device__ inline int find_root(volatile int* parents, int vertex) {
  for (int parent = parents[vertex]; parent != vertex; parent = parents[vertex]) {
    const int grandparent = parents[parent];
    if (grandparent != parent) parents[vertex] = grandparent;
    vertex = grandparent;
  }
  return vertex;
}

__device__ inline void join(int* parents, int a, int b) {
  for (;;) {
    a = find_root(parents, a);
    b = find_root(parents, b);
    if (a == b || atomicCAS(parents + max(a, b), max(a, b), min(a, b)) == max(a, b)) return;
  }
}

// Each vertex is its own parent at first. A block joins all of its rows to all of its columns.
ASHLAR_KERNEL ashlar_join_rows(RowSpans spans, const int* offsets, const int* columns, int height, int width,
                               int* parents) {
  if (item() / kWarp >= spans.count) return;
  const Span span = spans.at(item() / kWarp);
  const int first = offsets[span.row / height];
  const unsigned length = unsigned(offsets[span.row / height + 1] - first) * width;
  // The first row of a block row meets all of its columns. The others need only one.
  const unsigned end = span.end(span.row % height == 0 ? length : min(length, 1u));
  for (unsigned entry = span.first + threadIdx.x % kWarp; entry < end; entry += kWarp)
    join(parents, span.row, columns[first + entry / width] * width + entry % width);
}

ASHLAR_KERNEL ashlar_label_roots(int* parents, i64 vertices, int* labels) {
  if (item() < vertices) labels[item()] = find_root(parents, item());
}

}  // namespace ashlar
