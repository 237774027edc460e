// Grades the connections between nodes, as src/solvers/multigrid/strength.rs describes.
#pragma once

#include "multigrid/nodes.cuh"

namespace ashlar {

// These mirror the constants on the host.
constexpr unsigned kStrong = 128, kTopGrade = 127;

template <class T>
struct ASHLAR_ARGUMENTS BlockStrengths {
  NodeRows rows;
  const T* values;
  const double* weights;
  const int* mirrors;  // absent for a Hermitian matrix
  const T* modes;      // absent unless entries can oppose
  int block_dim, mode_count;
  double sign, threshold, floor_of_opposing, highest_floor;
  float* strengths;
  float* floors;
  float* cuts;
};

// The Frobenius norm of a block, once the matrix is scaled to a unit diagonal.
template <class T>
__device__ inline float scaled_norm(const BlockStrengths<T>& p, i64 block, i64 row, i64 column) {
  const int n = p.block_dim;
  float sum = 0;
  for (int r = 0; r < n; ++r) {
    for (int c = 0; c < n; ++c) {
      const Wide value = to_wide(p.values[(block * n + r) * n + c]);
      const double weight = p.weights[row * n + r] * p.weights[column * n + c];
      const float re = value.re * weight, im = value.im * weight;
      sum = fmaf(re, re, fmaf(im, im, sum));
    }
  }
  return sqrtf(sum);
}

template <class T>
__device__ inline bool opposes(const BlockStrengths<T>& p, unsigned entry, i64 row, i64 column) {
  const auto modes = conjugate(in_double(p.modes[row * p.mode_count])) * in_double(p.modes[column * p.mode_count]);
  return p.sign * to_wide(modes * in_double(p.values[entry])).re > 0;
}

template <class T>
ASHLAR_FAMILY(256)
measure_strengths(const BlockStrengths<T>& p) {
  const RowShare row = p.rows.share();
  float strongest = 0, opposing = 0;
  for (unsigned block = row.first; block < row.end; block += row.lanes) {
    const int column = p.rows.columns[block];
    float strength = scaled_norm(p, block, row.node, column);
    if (p.mirrors && p.mirrors[block] >= 0) strength += scaled_norm(p, p.mirrors[block], column, row.node);
    if (p.modes && opposes(p, block, row.node, column)) strength = -strength;
    if (column == row.node) strength = 0;
    p.strengths[block] = strength;
    strongest = fmaxf(strongest, strength);
    opposing = fmaxf(opposing, -strength);
  }
  strongest = max_lanes(strongest, row.lanes);
  opposing = max_lanes(opposing, row.lanes);
  if (!row.leads) return;
  const float floor = fminf(float(p.highest_floor) * strongest, float(p.floor_of_opposing) * opposing);
  p.floors[row.node] = floor;
  p.cuts[row.node] = floor + float(p.threshold) * (strongest - floor);
}

ASHLAR_KERNEL ashlar_grade_connections(NodeRows rows, const float* strengths, const float* floors, const float* cuts,
                                       double threshold, char* grades, char* has_strong) {
  const RowShare row = rows.share();
  const float floor = floors[row.node], cut = cuts[row.node], range = (cut - floor) / float(threshold);
  unsigned best = 0;
  for (unsigned block = row.first; block < row.end; block += row.lanes) {
    const float strength = strengths[block];
    const bool is_strong = strength >= fmaxf(cut, cuts[rows.columns[block]]);
    const unsigned share = fminf(fmaxf(ceilf(kTopGrade * ((strength - floor) / range)), 1), kTopGrade);
    const unsigned grade = fabsf(strength) > 0 ? share + (is_strong ? kStrong : 0) : 0;
    grades[block] = grade;
    best = max(best, grade);
  }
  best = max_lanes(best, row.lanes);
  if (row.leads) has_strong[row.node] = best >= kStrong;
}

}  // namespace ashlar
