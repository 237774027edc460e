// Solves with the factors, in one launch up the tree and one down it.
//
// A thread block finds one tile of one front's vector. It draws its task by ticket, and waits only for earlier tickets,
// so no schedule can stall it. The vectors start as zeros and every result has some bit set, so a thread waits by
// reading the very value that it needs.
//
// Four lanes share each element, and take every fourth term. So sums have one order in every kernel here, whatever the
// number of right-hand sides.
#pragma once

#include "direct/fronts.cuh"

namespace ashlar {

// Mirrors `BATCH` on the host.
constexpr int kSolveBatch = 8;

constexpr int kSolveLanes = 4;
constexpr int kSolveTerms = kFrontTile / kSolveLanes;

template <class T>
struct ASHLAR_ARGUMENTS FrontSolve {
  FrontTree tree;
  const T* factor;  // the side that this pass runs through
  const T* inverse_pivots;
  const TileTask* tasks;
  unsigned* tickets;
  const int* order;  // the row at each position
  const T* right_sides;
  i64 size;
  int count;
  T* work;      // an element for each row of every front, with the right-hand sides together
  T* solution;  // the same for each position
  Flag is_backward, is_hermitian;
};

__device__ inline void publish(double* target, double value) {
  *static_cast<volatile double*>(target) = value == 0 ? -0.0 : value;
}
__device__ inline void publish(Wide* target, Wide value) {
  publish(&target->re, value.re);
  publish(&target->im, value.im);
}

__device__ inline double await(const double* source) {
  u64 bits;
  do bits = *reinterpret_cast<const volatile u64*>(source);
  while (bits == 0);
  return __longlong_as_double(bits);
}
__device__ inline Wide await(const Wide* source) { return {await(&source->re), await(&source->im)}; }

// A tile of a factor, or its transpose.
template <class T>
struct SolveTile {
  const T* first;
  int output_step, input_step;
  int outputs, inputs;
};

// One lane's terms of one element.
template <class T>
struct SolveTerms {
  T at[kSolveTerms];

  __device__ void load(SolveTile<T> tile, int output) {
    const int lane = threadIdx.x % kSolveLanes;
    const T* term = tile.first + i64(output) * tile.output_step + i64(lane) * tile.input_step;
    // This keeps the compiler from holding the addresses of all the terms of all elements in registers.
    asm volatile("" : "+l"(term)::"memory");
    const int inputs = output < tile.outputs ? tile.inputs - lane : 0;
#pragma unroll
    for (int i = 0; i < kSolveTerms; ++i, term += kSolveLanes * tile.input_step)
      at[i] = i * kSolveLanes < inputs ? *term : T{};
  }

  template <int kCount>
  __device__ void add_to(T (&sums)[kCount], const T (&vector)[kFrontTile][kCount], bool is_conjugated) const {
    // Two short sums for each tile round less than one long one, and wait less.
#pragma unroll
    for (int r = 0; r < kCount; ++r) {
      T parts[2] = {};
#pragma unroll
      for (int i = 0; i < kSolveTerms; ++i) {
        const T known = vector[threadIdx.x % kSolveLanes + i * kSolveLanes][r];
        parts[i % 2] = multiply_add(conjugate_if(at[i], is_conjugated), known, parts[i % 2]);
      }
      sums[r] = sums[r] + (parts[0] + parts[1]);
    }
  }
};

template <class T, int kThreads, int kCount, bool kIsBackward>
struct SolveTask {
  using Vector = T[kFrontTile][kCount];
  // With one element for each group of lanes, the terms are loaded before the wait for what they multiply.
  static constexpr int kGroups = kThreads / kSolveLanes;
  static constexpr int kOutputs = kFrontTile / kGroups;

  const FrontSolve<T>& job;
  const FrontLayout front;
  const int tile;
  Vector (&vectors)[3];

  __device__ static int output(int i) { return threadIdx.x / kSolveLanes + i * kGroups; }

  // The tile of the factor that carries another tile of the vector into this one.
  __device__ SolveTile<T> link(int other) const {
    const int panel = kIsBackward ? tile : other;
    const T* const first = job.factor + front.place(front.start(kIsBackward ? other : tile), panel);
    const int height = front.height(panel);
    return {first, kIsBackward ? height : 1, kIsBackward ? 1 : height, front.size(tile), front.size(other)};
  }

  // Sets a vector's first elements to `value(row, r)`, and the rest to zero.
  template <class Value>
  __device__ static void fill(Vector& vector, int size, Value value) {
    for (int i = threadIdx.x; i < kFrontTile * kCount; i += kThreads)
      vector[i / kCount][i % kCount] = i / kCount < size ? value(i / kCount, i % kCount) : T{};
  }

  __device__ void add(T (&sums)[kOutputs][kCount], SolveTerms<T>& terms, SolveTile<T> source,
                      const Vector& vector) const {
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      if (i * kGroups >= source.outputs) break;
      if (kOutputs > 1) terms.load(source, output(i));
      terms.add_to(sums[i], vector, kIsBackward && job.is_hermitian);
    }
  }

  // Gives the totals to `take(i, row, r, total)`, on one lane each.
  template <class Take>
  __device__ void finish(T (&sums)[kOutputs][kCount], Take take) const {
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
#pragma unroll
      for (int r = 0; r < kCount; ++r) {
        const T total = sum_lanes(sums[i][r], kSolveLanes);
        if (threadIdx.x % kSolveLanes == r % kSolveLanes && output(i) < front.size(tile)) take(i, output(i), r, total);
        sums[i][r] = T{};
      }
    }
  }

  // The right-hand side, and what the children have left for this tile.
  __device__ void gather(Vector& own) const {
    const int start = front.start(tile);
    fill(own, tile < front.pivot_tiles ? front.size(tile) : 0, [&](int row, int r) {
      return r < job.count ? job.right_sides[r * job.size + job.order[front.first + start + row]] : T{};
    });
    for (int skipped = 0; skipped < front.children; skipped += kWarp) {
      for (unsigned bits = children_in(job.tree, front, skipped, tile, tile); bits != 0; bits &= bits - 1) {
        const FrontLayout& child = job.tree.fronts[front.first_child + skipped + __ffs(bits) - 1];
        const int* bounds = job.tree.bounds + child.bounds + tile;
        const int first = bounds[0], end = bounds[1];
        const T* const left = job.work + (child.work + child.pivots + first) * kCount;
        const int* const map = job.tree.maps + child.border + first;
        __syncthreads();
        for (int i = threadIdx.x; i < (end - first) * kCount; i += kThreads) {
          T& sum = own[map[i / kCount] - start][i % kCount];
          sum = sum + await(left + i);
        }
      }
    }
  }

  __device__ void run() const {
    const bool has_pivots = tile < front.pivot_tiles;
    const int position = front.first + front.start(tile);
    T* const work = job.work + front.work * kCount;
    T* const own_work = work + front.start(tile) * kCount;
    Vector& own = vectors[2];

    SolveTerms<T> diagonal, terms;
    if (kOutputs == 1 && has_pivots) diagonal.load(link(tile), output(0));
    T inverses[kOutputs];
#pragma unroll
    for (int i = 0; i < kOutputs; ++i)
      inverses[i] = has_pivots && output(i) < front.size(tile) ? job.inverse_pivots[position + output(i)] : T{};
    if (kIsBackward) {
      fill(own, front.size(tile), [&](int row, int r) { return own_work[row * kCount + r]; });
    } else {
      gather(own);
    }
    __syncthreads();

    // The tiles that are known longest come first.
    T sums[kOutputs][kCount] = {};
    const int links = kIsBackward ? front.tiles() - 1 - tile : min(tile, front.pivot_tiles);
    for (int step = 0; step < links; ++step) {
      const int other = kIsBackward ? tile + links - step : step;
      const int start = front.start(other);
      if (kOutputs == 1) terms.load(link(other), output(0));
      fill(vectors[step % 2], front.size(other), [&](int row, int r) {
        if (!kIsBackward) return await(work + (start + row) * kCount + r);
        const int its_position = other < front.pivot_tiles
                                     ? front.first + start + row
                                     : job.tree.borders[front.border + start - front.pivots + row];
        return await(job.solution + i64(its_position) * kCount + r);
      });
      __syncthreads();
      add(sums, terms, link(other), vectors[step % 2]);
    }
    finish(sums, [&](int i, int row, int r, T total) {
      own[row][r] = kIsBackward ? multiply_add(-inverses[i], total, own[row][r]) : own[row][r] + -total;
      if (!has_pivots) publish(own_work + row * kCount + r, own[row][r]);
    });
    if (!has_pivots) return;

    __syncthreads();
    add(sums, diagonal, link(tile), own);
    finish(sums, [&](int i, int row, int r, T total) {
      if (kIsBackward) return publish(job.solution + i64(position + row) * kCount + r, total);
      publish(own_work + row * kCount + r, inverses[i] * total);
    });
  }
};

template <int kThreads, int kCount, class T>
__device__ inline void substitute(const FrontSolve<T>& job) {
  __shared__ T vectors[3][kFrontTile][kCount];
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(job.tickets, 1);
  __syncthreads();
  const TileTask task = job.tasks[ticket];
  const FrontLayout front = job.tree.fronts[task.front];
  if (job.is_backward) return SolveTask<T, kThreads, kCount, true>{job, front, task.row, vectors}.run();
  SolveTask<T, kThreads, kCount, false>{job, front, task.row, vectors}.run();
}

// One right-hand side, in small fronts. Those wait for memory, so what counts is how many run at once.
template <class T>
ASHLAR_FAMILY(64, 12)
substitute_small(const FrontSolve<T>& job) {
  substitute<64, 1>(job);
}

// One right-hand side, in large fronts.
template <class T>
ASHLAR_FAMILY(256, 2)
substitute_large(const FrontSolve<T>& job) {
  substitute<256, 1>(job);
}

template <class T>
ASHLAR_FAMILY(256, 2)
substitute_batch(const FrontSolve<T>& job) {
  substitute<256, kSolveBatch>(job);
}

}  // namespace ashlar
