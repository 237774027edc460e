// Groups nodes into aggregates, as src/solvers/multigrid/aggregates.rs describes. No kernel reads what another thread
// of it writes, so the result does not depend on their order.
#pragma once

#include "multigrid/strength.cuh"

namespace ashlar {

// A node's key is one of these, or its priority while it is undecided. They mirror the constants on the host.
constexpr unsigned kCovered = 0, kRoot = 0xffffffffu;

// Of the aggregates around a node, the first so many can win it.
constexpr int kCandidates = 8;

ASHLAR_KERNEL ashlar_draw_priorities(const char* has_strong, i64 nodes, unsigned* keys) {
  if (item() >= nodes) return;
  // Each step maps 31 bits to 31 bits without a collision.
  constexpr unsigned kMask = 0x7fffffffu;
  unsigned hash = item() * 0x9e3779b1u & kMask;
  hash = (hash ^ hash >> 15) * 0x85ebca6bu & kMask;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35u & kMask;
  keys[item()] = has_strong[item()] ? (hash ^ hash >> 16) + 1 : kCovered;
}

// The largest key of a node and its strong neighbours. Lanes that are not `active` read nothing.
__device__ inline unsigned largest_nearby(const NodeRows& rows, const char* grades, const unsigned* keys, i64 node,
                                          bool is_active) {
  const int lanes = 1 << rows.lanes_log2;
  unsigned largest = 0;
  if (is_active) {
    const RowShare row = rows.share();
    largest = keys[node];
#pragma unroll 4
    for (unsigned block = row.first; block < row.end; block += lanes) {
      const unsigned key = keys[rows.columns[block]];
      if (grades[block] & kStrong) largest = max(largest, key);
    }
  }
  return max_lanes(largest, lanes);
}

// Once `nearby` names a root, or no undecided node, it cannot change.
ASHLAR_KERNEL ashlar_spread_keys(NodeRows rows, const char* grades, const unsigned* keys, Flag is_first,
                                 unsigned* nearby) {
  const i64 node = item() >> rows.lanes_log2;
  const bool is_active = node < rows.nodes && (is_first || (nearby[node] != kRoot && nearby[node] != kCovered));
  const unsigned largest = largest_nearby(rows, grades, keys, node, is_active);
  __syncwarp();
  if (is_active && item() == node << rows.lanes_log2) nearby[node] = largest;
}

ASHLAR_KERNEL ashlar_decide_roots(NodeRows rows, const char* grades, const unsigned* nearby, unsigned* keys,
                                  unsigned* any_undecided) {
  const i64 node = item() >> rows.lanes_log2;
  const unsigned key = node < rows.nodes ? keys[node] : kCovered;
  const bool is_active = key != kCovered && key != kRoot;
  const unsigned largest = largest_nearby(rows, grades, nearby, node, is_active);
  __syncwarp();
  if (!is_active || item() != node << rows.lanes_log2) return;
  if (largest == kRoot) {
    keys[node] = kCovered;
  } else if (largest == key) {
    keys[node] = kRoot;
  } else if (any_undecided) {
    *any_undecided = 1;
  }
}

// `counts` has one more element than there are nodes.
ASHLAR_KERNEL ashlar_count_roots(const unsigned* keys, i64 nodes, int* counts) {
  if (item() <= nodes) counts[item()] = item() < nodes && keys[item()] == kRoot;
}

ASHLAR_KERNEL ashlar_number_roots(const int* roots_before, const double* weights, i64 nodes, int block_dim,
                                  int* labels) {
  if (item() >= nodes) return;
  int label = kUncoupled;
  for (int r = 0; r < block_dim; ++r) label = weights[item() * block_dim + r] != 0 ? kUnreached : label;
  labels[item()] = roots_before[item() + 1] > roots_before[item()] ? roots_before[item()] : label;
}

// A thread takes a node.
ASHLAR_KERNEL ashlar_join_aggregates(NodeRows rows, const char* grades, unsigned least_grade, const int* labels,
                                     int* new_labels) {
  if (item() >= rows.nodes) return;
  int best = labels[item()];
  if (best == kUnreached) {
    const RowShare row = rows.share();
    int candidates[kCandidates];
    unsigned pulls[kCandidates] = {};
    for (unsigned block = row.first; block < row.end; ++block) {
      const int label = labels[rows.columns[block]];
      unsigned grade = static_cast<unsigned char>(grades[block]);
      if (label < 0 || grade < least_grade) continue;
#pragma unroll
      for (int i = 0; i < kCandidates; ++i) {
        if (grade == 0 || (pulls[i] != 0 && candidates[i] != label)) continue;
        candidates[i] = label;
        pulls[i] += grade;
        grade = 0;
      }
    }
    unsigned best_pull = 0;
#pragma unroll
    for (int i = 0; i < kCandidates; ++i) {
      if (pulls[i] <= best_pull) continue;
      best_pull = pulls[i];
      best = candidates[i];
    }
  }
  new_labels[item()] = best;
}

}  // namespace ashlar
