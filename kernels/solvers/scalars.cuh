// The scalars of a Krylov iteration, which stay on the device. src/solvers/krylov/scalars.rs describes them.
//
// A kernel starts by evaluating its coefficients and any tests that are pending. Every thread block does that
// for itself, from the same numbers, so all agree on whether to run. A kernel that has sums ends by storing them.
//
// The grid's third dimension takes the right-hand sides. Each has scalars of its own, and one slot's are adjacent.
#pragma once

#include "common/dot.cuh"
#include "common/overlap.cuh"

namespace ashlar {

constexpr int kMostQuotients = 3, kMostTests = 3, kMostCoefficients = 3;

// A sign times a product of quotients of scalars, each given by its slot. Slot 0 stands for 1.
struct ASHLAR_DATA EncodedRatio {
  int sign;
  int numerators[3], denominators[3];
};

// The iteration stops unless the value's real part, or its modulus, is above the bound.
struct ASHLAR_DATA EncodedTest {
  double bound;
  u64 stop;             // why and when it then stops
  u64 stop_not_finite;  // the same if the value is an infinity or a NaN
  EncodedRatio value;
  int takes_modulus;
};

// What every Krylov kernel takes.
struct ASHLAR_ARGUMENTS KrylovStep {
  // Slot 0 holds the first stop, or zero, and then the thread blocks that have left their sums.
  Wide* scalars;
  Wide* partials;
  EncodedTest tests[3];
  EncodedRatio coefficients[3];
  int test_count;
  unsigned iteration;
  int results;           // the first slot to write
  int partials_of_each;  // right-hand side
  i64 length;            // of a vector
};

// This right-hand side's part of the scalars, of the partial sums, and of vectors that lie end to end.
__device__ inline Wide* own_slot(Wide* scalars, int slot) { return scalars + i64(slot) * gridDim.z + blockIdx.z; }

__device__ inline Wide* own_partials(const KrylovStep& step) {
  return step.partials + i64(blockIdx.z) * step.partials_of_each;
}

template <class T>
__device__ inline T* own_vector(const KrylovStep& step, T* vectors) {
  return vectors ? vectors + blockIdx.z * step.length : nullptr;
}

__device__ inline Wide load_scalar(const Wide* from) {
  const double2 parts = __ldcg(reinterpret_cast<const double2*>(from));
  return {parts.x, parts.y};
}

// The type in which the scalars of vectors of T are combined.
template <class T>
struct WideOf {
  using Type = double;
};
template <class Real>
struct WideOf<Complex<Real>> {
  using Type = Wide;
};

// A zero denominator makes the whole ratio zero.
template <class W>
__device__ inline Wide evaluate(const EncodedRatio& ratio, Wide* scalars) {
  const auto at = [&](int slot) {
    W value;
    from_wide(value, slot > 0 ? load_scalar(own_slot(scalars, slot)) : Wide{1, 0});
    return value;
  };
  W numerators[kMostQuotients], denominators[kMostQuotients], product;
#pragma unroll
  for (int i = 0; i < kMostQuotients; ++i) {
    numerators[i] = at(ratio.numerators[i]);
    denominators[i] = at(ratio.denominators[i]);
  }
  from_wide(product, {double(ratio.sign), 0});
#pragma unroll
  for (int i = 0; i < kMostQuotients; ++i) {
    if (is_zero(denominators[i])) return {};
    if (ratio.denominators[i] > 0) numerators[i] = numerators[i] / denominators[i];
    if (ratio.numerators[i] > 0 || ratio.denominators[i] > 0) product = product * numerators[i];
  }
  return to_wide(product);
}

// Zero if the test passes.
__device__ inline u64 stop_of(const EncodedTest& test, Wide value) {
  if (!isfinite(value.re) || !isfinite(value.im)) return test.stop_not_finite;
  double size = value.re;
  if (test.takes_modulus) size = value.im == 0 ? fabs(value.re) : hypot(value.re, value.im);
  return size > test.bound ? 0 : test.stop;
}

// Waits for earlier kernels, and says whether this one is to run. A stop's high half is the number of
// iterations that were completed, and the kernels of those still run. The other warps call `start_loads` while
// the first evaluates the scalars, which keeps the memory busy meanwhile.
template <class T, class Start>
__device__ inline bool begin_step(const KrylovStep& step, T (&coefficients)[kMostCoefficients], Start start_loads) {
  __shared__ T shared_coefficients[kMostCoefficients];
  __shared__ bool is_to_run;
  admit_next_kernel();
  // In the first warp, a lane takes each test and each coefficient.
  const int lane = threadIdx.x, coefficient = lane - kMostTests;
  const bool has_test = lane < step.test_count;
  const bool has_coefficient = coefficient >= 0 && coefficient < kMostCoefficients;
  EncodedTest test{};
  if (has_test) test = step.tests[lane];
  if (has_coefficient) test.value = step.coefficients[coefficient];
  await_earlier_kernels();
  if (threadIdx.x < kWarp) {
    volatile u64* const first_stop = reinterpret_cast<u64*>(own_slot(step.scalars, 0));
    const u64 earlier = *first_stop;
    const Wide value = evaluate<typename WideOf<T>::Type>(test.value, step.scalars);
    if (has_coefficient) from_wide(shared_coefficients[coefficient], value);
    const u64 own = has_test ? stop_of(test, value) : 0;
    const unsigned failures = __ballot_sync(kAllLanes, own != 0);
    const u64 found = shuffle(own, __ffs(failures) - 1);
    const u64 stop = earlier != 0 ? earlier : found;
    if (lane == 0) {
      is_to_run = stop == 0 || step.iteration < stop >> 32;
      if (stop != earlier && blockIdx.x == 0 && blockIdx.y == 0) *first_stop = stop;
    }
  }
  start_loads();
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kMostCoefficients; ++i) coefficients[i] = shared_coefficients[i];
  return is_to_run;
}

// Whether every other thread block's thread 0 has left its sums.
__device__ inline bool is_last_block(const KrylovStep& step) {
  bool is_last = false;
  if (threadIdx.x == 0) {
    unsigned* const arrived = reinterpret_cast<unsigned*>(&own_slot(step.scalars, 0)->im);
    const unsigned last = gridDim.x * gridDim.y - 1;
    __threadfence();
    is_last = atomicInc(arrived, last) == last;
    __threadfence();
  }
  return __syncthreads_or(is_last);
}

// `own` holds this thread's share of a sum of squares, and then of both parts of an inner product. Each thread
// block leaves its sums in `partials`, and the last to arrive adds them in a fixed order.
template <class Real>
__device__ inline void store_sums(const KrylovStep& step, const ProductSum<Real> (&own)[3]) {
  double sums[3];
  sum_block(own, sums);
  if (gridDim.x > 1) {
    double* const partials = reinterpret_cast<double*>(own_partials(step));
    for (int i = 0; i < 3 && threadIdx.x == 0; ++i) partials[i * gridDim.x + blockIdx.x] = sums[i];
    if (!is_last_block(step)) return;
    ProductSum<double> blocks[3] = {};
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
#pragma unroll
      for (int i = 0; i < 3; ++i) blocks[i].sum += __ldcg(partials + i * gridDim.x + block);
    }
    sum_block(blocks, sums);
  }
  if (threadIdx.x > 0) return;
  // These are the fields of `Sums` on the host.
  const Wide results[] = {{sums[0], 0}, {sqrt(sums[0]), 0}, {sums[1], sums[2]}, {sums[1], 0}};
#pragma unroll
  for (int i = 0; i < 4; ++i) *own_slot(step.scalars, step.results + i) = results[i];
}

// A real function of two ratios, as `Function` on the host numbers them.
struct ASHLAR_DATA EncodedFormula {
  EncodedRatio operands[2];
  int function;
  int result;  // the slot to write
};

struct ASHLAR_ARGUMENTS FormulaList {
  Wide* scalars;
  EncodedFormula formulas[6];
  int count;
};

// One thread takes a right-hand side's formulas, in order.
ASHLAR_KERNEL ashlar_krylov_formulas(const __grid_constant__ FormulaList list) {
  admit_next_kernel();
  await_earlier_kernels();
  if (threadIdx.x > 0) return;
#pragma unroll
  for (int i = 0; i < 6; ++i) {
    if (i >= list.count) return;
    const EncodedFormula& formula = list.formulas[i];
    const double a = evaluate<double>(formula.operands[0], list.scalars).re;
    const double b = evaluate<double>(formula.operands[1], list.scalars).re;
    const double value = formula.function == 0 ? a + b : formula.function == 1 ? hypot(a, b) : sqrt(fabs(a));
    __stcg(reinterpret_cast<double2*>(own_slot(list.scalars, formula.result)), double2{value, 0});
    __threadfence_block();
  }
}

}  // namespace ashlar
