// A matrix cut into subdomains: compact sets of nodes, each of which one thread block multiplies in shared memory.
//
// A subdomain lists its own nodes and then its halo, which is the other nodes that its rows refer to. Shared memory
// holds an element, of one number for each unknown of a node, for each of those. A block's column is a 16-bit code: the
// number of an element.
//
// In half storage, a pair of blocks whose row and column are both the subdomain's own is stored once. The row that
// stores it is called the upper, and the other the lower. Its code names a slot, an element after the halo that belongs
// to this pair alone. The lower row puts its x there, the upper row exchanges that for the lower row's term, and the
// lower row adds up its slots. A pair that crosses to another subdomain is stored twice.
//
// Its own nodes are in the order of x, which it thus reads in runs. Their rows are ranked by the number of blocks that
// they store, most first. A warp takes a slice of 32 ranks, in steps. Step k holds block k of each row that has one:
// first the top left value of each, then the next value of each, and so on. Steps of single entries are padded to a
// warp, so that their loads need no arithmetic on addresses. The padding is never read.
#pragma once

#include "common/warp.cuh"

namespace ashlar {

// src/ops/spmv/cuda/subdomains/mod.rs mirrors these.
constexpr int kMostSubdomainRows = 1024, kMostSubdomainBlocks = 14336;
__host__ __device__ constexpr int most_subdomain_rows(int dim) { return dim == 3 ? 768 : kMostSubdomainRows; }

// A slice starts at a multiple of so many blocks, and so on a sector.
constexpr int kSliceAlignment = 8;

// Bits of a matrix's state: some pair of blocks has been found to differ.
constexpr int kNotSymmetric = 1, kNotHermitian = 2, kNeither = kNotSymmetric | kNotHermitian;

struct ASHLAR_DATA alignas(8) Subdomain {
  int first_node, first_slice, first_block;
  unsigned short rows, nodes;  // its own, and those with the halo
  int blocks, elements;
};

struct ASHLAR_DATA alignas(4) Slice {
  unsigned short first_block;  // of its ranks, from the subdomain's
  unsigned short end_slot;     // of the own nodes that have the same numbers
};

// Word i of a subdomain tells of two rows: of own node i, and of the row of rank i. A node's slots lie side by side.
struct RowWord {
  unsigned bits;

  __device__ static RowWord of(int first_slot, int ranked_node, int ranked_blocks) {
    return {unsigned(first_slot << 18 | ranked_node << 8 | ranked_blocks)};
  }
  __device__ int first_slot() const { return bits >> 18; }
  __device__ int ranked_node() const { return bits >> 8 & 1023; }
  __device__ int ranked_blocks() const { return bits & 255; }

  // The whole warp makes this call, with the words of one slice.
  __device__ int end_slot(Slice slice) const {
    const int next = __shfl_down_sync(kAllLanes, first_slot(), 1);
    return threadIdx.x % kWarp == kWarp - 1 ? slice.end_slot : next;
  }
};

struct ASHLAR_ARGUMENTS Subdomains {
  const Subdomain* table;
  const Slice* slices;
  const int* nodes;
  const unsigned* words;  // for each lane of each slice
  const unsigned short* codes;
  Flag is_half;
};

__device__ inline int slices_of(int rows) { return (rows + kWarp - 1) / kWarp; }

// The places of a step, if this lane's row has so many blocks `left`. The rows that have one are the slice's first.
__device__ inline int step_width(int dim, int left) {
  return dim == 1 ? kWarp : __popc(__ballot_sync(kAllLanes, left > 0));
}

}  // namespace ashlar
