// What the two ways of factorising a diagonal tile share. Both give it 16 x 16 threads, of which each has every 16th
// row and column.
#pragma once

#include "direct/fronts.cuh"

namespace ashlar {

constexpr int kSweepThreads = 16;
constexpr int kSweepShare = kFrontTile / kSweepThreads;

__device__ inline int sweep_row(int i) { return threadIdx.x % kSweepThreads + i * kSweepThreads; }
__device__ inline int sweep_column(int j) { return threadIdx.x / kSweepThreads + j * kSweepThreads; }

// A definite matrix's pivots must reach this. Mirrors `LEAST_PIVOT` on the host.
constexpr double kLeastPivot = 1e-300;

// In another scaled matrix, a pivot below the first is rounding error. It becomes the second, and refinement makes up
// for it.
constexpr double kTinyPivot = 1e-14, kPerturbedPivot = 1e-8;

__device__ inline double reciprocal(double value) { return __drcp_rn(value); }
__device__ inline Wide reciprocal(Wide value) { return from_real<Wide>(1) / value; }

struct ASHLAR_DATA PivotReport {
  u64 breakdown;  // the complement of the first bad pivot's position and its value as a float, or zero
  unsigned perturbed;
  unsigned row_exchanges;
};

template <class T>
struct ASHLAR_ARGUMENTS DiagonalWork {
  const FrontLayout* fronts;
  FrontValues<T> values;
  const TileTask* tasks;
  Flag is_definite;
  PivotReport* report;
};

template <class T>
struct DiagonalPlace {
  T* lower;
  int height, size;
  int position;  // that of its first pivot
};

// Two lines for even steps and two for odd ones, so that a step needs only one barrier.
template <class T>
struct PivotLines {
  T of_step[2][2][kFrontTile];
};

}  // namespace ashlar
