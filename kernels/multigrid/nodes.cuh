// How the kernels of multigrid's set-up walk a level's pattern. A node is a block row, and a group of lanes shares it.
#pragma once

#include "common/arithmetic.cuh"
#include "common/items.cuh"
#include "common/reals.cuh"

namespace ashlar {

// The most unknowns of a node. Mirrors `LARGEST_NODE` on the host.
constexpr int kLargestNode = 8;

// The labels of nodes in no aggregate. They mirror the constants on the host.
constexpr int kUnreached = -1, kUncoupled = -2;

// One lane's blocks of a row are `first`, `first + lanes`, ... below `end`.
struct RowShare {
  int node;
  unsigned first, end;
  int lanes;
  bool leads;  // one lane of each node does
  bool is_dense;
};

struct ASHLAR_ARGUMENTS NodeRows {
  const int* offsets;
  const int* columns;
  i64 nodes;
  int lanes_log2;
  unsigned longest;  // longer rows are dense, and are walked as if they were empty

  // Threads past the last node get an empty share of it, so that whole warps can shuffle.
  __device__ RowShare share() const {
    const int lanes = 1 << lanes_log2, lane = threadIdx.x & (lanes - 1);
    const i64 node = item() >> lanes_log2;
    if (node >= nodes) return {int(nodes - 1), 0, 0, lanes, false, false};
    const unsigned first = offsets[node], end = offsets[node + 1];
    const bool is_dense = end - first > longest;
    return {int(node), first + lane, is_dense ? first : end, lanes, lane == 0, is_dense};
  }

  // The place of a block, or -1.
  __device__ int find(int row, int column) const {
    const int end = offsets[row + 1], place = lower_bound(columns, offsets[row], end, column);
    return place < end && columns[place] == column ? place : -1;
  }
};

// Gives each aligned group of `lanes` lanes the largest of its values.
template <class V>
__device__ inline V max_lanes(V value, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) value = max(value, exchange(value, distance));
  return value;
}

// The top half of a number that is not negative. These keys order as the numbers do, with NaN last.
__device__ inline unsigned size_key(double size) { return __double2hiint(size) & 0x7fffffff; }

// Raises each of the unsigned numbers that make up a summary in global memory to the largest that a thread of the block
// has found. Every thread calls it, once in a kernel.
template <class Summary>
__device__ inline void raise_maxima(Summary* summary, const Summary& found) {
  constexpr int N = sizeof(Summary) / sizeof(unsigned);
  unsigned* const maxima = reinterpret_cast<unsigned*>(summary);
  unsigned keys[N];
  memcpy(keys, &found, sizeof(keys));
  __shared__ unsigned of_block[N];
  if (threadIdx.x < N) of_block[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < N; ++i) {
#if __CUDA_ARCH__ >= 800
    const unsigned key = __reduce_max_sync(kAllLanes, keys[i]);
#else
    const unsigned key = max_lanes(keys[i], kWarp);
#endif
    if (threadIdx.x % kWarp == 0 && key != 0) atomicMax(of_block + i, key);
  }
  __syncthreads();
  if (threadIdx.x < N && of_block[threadIdx.x] > __ldcg(maxima + threadIdx.x)) {
    atomicMax(maxima + threadIdx.x, of_block[threadIdx.x]);
  }
}

template <class Real>
__device__ inline Real scaled(double factor, Real value) {
  return Real(factor) * value;
}
template <class Real>
__device__ inline Complex<Real> scaled(double factor, Complex<Real> value) {
  return {Real(factor) * value.re, Real(factor) * value.im};
}

}  // namespace ashlar
