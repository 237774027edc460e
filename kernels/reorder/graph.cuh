// The graph of a square pattern, in which each entry joins its row and its column both ways.
//
// The pattern is read where it lies. Only the entries that it lacks for being symmetric are listed apart. They come in
// any order, so no result may depend on the order of a vertex's neighbours.
#pragma once

#include "common/canonical.cuh"
#include "common/row_spans.cuh"

namespace ashlar {

struct ASHLAR_ARGUMENTS Graph {
  Canonical<char> pattern;
  const int* mirrored_offsets;
  const int* mirrored;

  // A vertex with a diagonal entry is among its own neighbours.
  __device__ int neighbours(int vertex) const {
    return pattern.length(vertex) + (mirrored_offsets[vertex + 1] - mirrored_offsets[vertex]);
  }

  __device__ int neighbour(int vertex, int number) const {
    const int stored = pattern.length(vertex);
    return number < stored ? pattern.column(pattern.first_block(vertex), number)
                           : mirrored[mirrored_offsets[vertex] + (number - stored)];
  }
};

// A warp takes a span of a row. Each entry without a mirror image moves its column's cursor on, and unless `mirrored`
// is null, leaves its row there.
ASHLAR_KERNEL ashlar_mirror_entries(Canonical<char> pattern, RowSpans spans, int* cursors, int* mirrored) {
  if (item() / kWarp >= spans.count) return;
  const Span span = spans.at(item() / kWarp);
  const int first_block = pattern.first_block(span.row);
  const unsigned end = span.end(pattern.length(span.row));
  for (unsigned entry = span.first + threadIdx.x % kWarp; entry < end; entry += kWarp) {
    const int column = pattern.column(first_block, entry);
    if (pattern.has(column, span.row)) continue;
    const int place = atomicAdd(cursors + column, 1);
    if (mirrored) mirrored[place] = span.row;
  }
}

ASHLAR_KERNEL ashlar_count_neighbours(Graph graph, i64 vertices, int* degrees) {
  if (item() < vertices) degrees[item()] = graph.neighbours(item()) - graph.pattern.has(item(), item());
}

}  // namespace ashlar
