// Counts triangles in the lower triangle L of a graph whose vertices are in the order of falling degree.
// src/graph/triangles/wedges.rs describes the wedges. Threads meet only in integer sums.
//
// For a busy middle vertex, a thread block puts its row in a bitmap in shared memory and takes up to 256
// of its edges. Eight lanes take an edge, and stream the wedges' far ends past the bitmap, sixteen bytes a
// lane. Other vertices have short rows, which a thread merges for each edge.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

// A thread stages each.
constexpr int kTaskEdges = 256;

// Beyond so many vertices the bitmap wraps around, and is only a filter.
constexpr unsigned kBitmapBits = 1 << 17;

struct Wedges {
  const int* offsets;
  const int* columns;
  const int* starts;
  const int* ends;
  int vertices;
  u64* per_vertex;  // null if only the total is wanted
};

// The whole thread block calls it.
__device__ inline void add_to_total(u64 own, u64* total) {
  __shared__ u64 sums[256 / kWarp];
  own = sum_lanes(own, kWarp);
  if (threadIdx.x % kWarp == 0) sums[threadIdx.x / kWarp] = own;
  __syncthreads();
  if (threadIdx.x >= kWarp) return;
  own = sum_lanes(threadIdx.x < 256 / kWarp ? sums[threadIdx.x] : 0, 256 / kWarp);
  if (threadIdx.x == 0 && own > 0) atomicAdd(total, own);
}

// Credits the two ends of an edge with the triangles that were found on it.
__device__ inline void credit_edge(const Wedges& w, int middle, int end, unsigned found) {
  if (found == 0) return;
  atomicAdd(w.per_vertex + middle, u64(found));
  atomicAdd(w.per_vertex + row_of(w.offsets, w.vertices, end), u64(found));
}

// `kPlain` leaves out the checks of a filter, and the counts at each vertex.
template <bool kPlain>
__device__ inline unsigned close_wedges(const Wedges& w, const unsigned* bitmap, const int2* spans, int edges,
                                        int middle) {
  constexpr int kLanes = 8;
  const int row_start = w.offsets[middle], row_end = w.offsets[middle + 1];
  unsigned total = 0;
  for (int edge = threadIdx.x / kLanes; edge < edges; edge += 256 / kLanes) {
    const unsigned start = spans[edge].x, length = spans[edge].y - start;
    unsigned found = 0;
#pragma unroll 2
    for (unsigned place = (start & ~3u) + 4 * (threadIdx.x % kLanes); place < start + length; place += 4 * kLanes) {
      const uint4 four = __ldg(reinterpret_cast<const uint4*>(w.columns + place));
      const unsigned far[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        unsigned closes = bitmap[far[i] % kBitmapBits / 32] >> far[i] % 32 & (place + i - start < length);
        if (!kPlain && closes && middle > kBitmapBits) {
          const int at = lower_bound(w.columns, row_start, row_end, far[i]);
          closes = at < row_end && w.columns[at] == far[i];
        }
        if (!kPlain && closes && w.per_vertex) atomicAdd(w.per_vertex + far[i], 1ull);
        found += closes;
      }
    }
    if (!kPlain && w.per_vertex) credit_edge(w, middle, start + length, found);
    total += found;
  }
  return total;
}

// `task_offsets` says where each vertex's tasks start, and `task_vertices` whose each task is. The columns
// can be read up to a multiple of four.
ASHLAR_KERNEL ashlar_count_busy(const int* offsets, const int* columns, const int* starts, const int* ends,
                                i64 vertices, u64* per_vertex, const int* edge_offsets, const int* task_offsets,
                                const int* task_vertices, u64* total) {
  __shared__ uint4 bitmap_vectors[kBitmapBits / 128];
  __shared__ int2 spans[kTaskEdges];
  unsigned* const bitmap = reinterpret_cast<unsigned*>(bitmap_vectors);
  const Wedges w{offsets, columns, starts, ends, int(vertices), per_vertex};
  const int middle = task_vertices[blockIdx.x];
  const int first = edge_offsets[middle] + (blockIdx.x - task_offsets[middle]) * kTaskEdges;
  const int edges = min(edge_offsets[middle + 1] - first, kTaskEdges);
  if (threadIdx.x < edges) spans[threadIdx.x] = {starts[first + threadIdx.x], ends[first + threadIdx.x]};
  for (int i = threadIdx.x; i * 128 < min(unsigned(middle), kBitmapBits); i += 256) bitmap_vectors[i] = {};
  __syncthreads();
  for (unsigned i = offsets[middle] + threadIdx.x; i < unsigned(offsets[middle + 1]); i += 256) {
    atomicOr(bitmap + columns[i] % kBitmapBits / 32, 1u << columns[i] % 32);
  }
  __syncthreads();
  add_to_total(middle <= kBitmapBits && !per_vertex ? close_wedges<true>(w, bitmap, spans, edges, middle)
                                                    : close_wedges<false>(w, bitmap, spans, edges, middle),
               total);
}

// Takes the edges from `first` on, whose middle vertices are listed.
ASHLAR_KERNEL ashlar_count_quiet(const int* offsets, const int* columns, const int* starts, const int* ends,
                                 i64 vertices, u64* per_vertex, const int* middles, i64 first, i64 edges, u64* total) {
  const Wedges w{offsets, columns, starts, ends, int(vertices), per_vertex};
  unsigned found = 0;
  if (const i64 edge = first + item(); edge < edges) {
    const int middle = middles[edge], end = ends[edge], row_end = offsets[middle + 1];
    for (int i = starts[edge], j = offsets[middle]; i < end && j < row_end;) {
      const int a = columns[i], b = columns[j];
      if (per_vertex && a == b) atomicAdd(per_vertex + a, 1ull);
      found += a == b;
      i += a <= b;
      j += b <= a;
    }
    if (per_vertex) credit_edge(w, middle, end, found);
  }
  add_to_total(found, total);
}

// Writes the number of tasks of each busy vertex. One with an empty row closes no wedge.
ASHLAR_KERNEL ashlar_count_tasks(const int* offsets, const int* edge_offsets, i64 busy, int* tasks) {
  if (item() >= busy) return;
  const unsigned edges = edge_offsets[item() + 1] - edge_offsets[item()];
  tasks[item()] = offsets[item() + 1] > offsets[item()] ? (edges + kTaskEdges - 1) / kTaskEdges : 0;
}

// Sums the values of a product at the positions of L, in some rows of both. A warp takes a row. The values
// are whole numbers.
ASHLAR_KERNEL ashlar_sum_at_mask(const int* mask_offsets, const int* mask_columns, i64 rows, const int* offsets,
                                 const int* columns, const double* values, u64* total) {
  u64 sum = 0;
  if (const i64 row = item() / kWarp; row < rows) {
    for (unsigned i = mask_offsets[row] + threadIdx.x % kWarp; i < unsigned(mask_offsets[row + 1]); i += kWarp) {
      const int at = lower_bound(columns, offsets[row], offsets[row + 1], mask_columns[i]);
      if (at < offsets[row + 1] && columns[at] == mask_columns[i]) sum += u64(values[at]);
    }
  }
  add_to_total(sum, total);
}

}  // namespace ashlar
