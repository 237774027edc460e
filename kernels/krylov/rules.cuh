// The scalars of a Krylov iteration, and how one thread updates them after a pass. This mirrors
// src/solvers/krylov/rules.rs, which has the formulas.
#pragma once

#include "common/arithmetic.cuh"

namespace ashlar {

enum class Status : int { Converged, Running, IterationLimit, Breakdown, Indefinite };
enum Slot : int {
  kZero,
  kOne,
  kAlpha,
  kMinusAlpha,
  kBeta,
  kOmega,
  kMinusOmega,
  kMix,
  kRho,
  kCurvature,
  kScale,
  kSlots
};
enum class Rule : int {
  None,
  CgStep,
  CgTest,
  CgDirection,
  CgTestAndDirection,
  BiStart,
  BiStep,
  BiHalf,
  BiOmega,
  BiTest,
  ArnoldiStart,
  Arnoldi,
  BackSubstitute
};

struct Scalars {
  Status status;
  int iterations, limit;
  unsigned arrived;
  double residual, target;
  Wide slots[kSlots];

  // Lines of `line` numbers follow: coefficients, cosines, sines, the right-hand side, and the columns of R.
  __device__ Wide* array(int number, i64 line) { return slots + kSlots + number * line; }
};

__device__ inline Wide real(double value) { return {value, 0}; }
__device__ inline double modulus(Wide value) { return hypot(value.re, value.im); }
__device__ inline bool is_usable(Wide value) {
  return isfinite(value.re) && isfinite(value.im) && !is_zero(value);
}

__device__ inline void count_iteration(Scalars& s, double residual) {
  s.residual = residual;
  if (++s.iterations >= s.limit) s.status = Status::IterationLimit;
  if (!isfinite(residual)) s.status = Status::Breakdown;
  if (residual <= s.target) s.status = Status::Converged;
}

// Replaces a number that a definite system keeps on one side of zero, and says whether it stayed there.
__device__ inline bool keep_sign(Scalars& s, Slot slot, double value) {
  const double earlier = s.slots[slot].re;
  s.slots[slot] = real(value);
  if (value == 0 || (earlier != 0 && (value < 0) != (earlier < 0))) s.status = Status::Indefinite;
  if (!isfinite(value)) s.status = Status::Breakdown;
  return s.status == Status::Running;
}

__device__ inline void set_with_negative(Scalars& s, Slot slot, Wide value) {
  s.slots[slot] = value;
  s.slots[slot + 1] = -value;
}

__device__ inline void add_arnoldi_column(Scalars& s, int line, double norm) {
  const int j = s.iterations;
  Wide *const cosines = s.array(1, line), *const sines = s.array(2, line), *const rhs = s.array(3, line),
              *const column = s.array(4 + j, line);
  Wide last = column[0];
  double largest = norm;
  for (int i = 0; i < j; ++i) {
    const Wide next = column[i + 1], top = cosines[i] * last + sines[i] * next;
    last = conjugate(cosines[i]) * next + -sines[i] * last;
    column[i] = top;
    largest = fmax(largest, fabs(top.re) + fabs(top.im));
  }
  const double length = hypot(modulus(last), norm);
  if (!(length > 1e-15 * largest) || !isfinite(length)) return void(s.status = Status::Breakdown);
  cosines[j] = {last.re / length, -last.im / length};
  sines[j] = real(norm / length);
  column[j] = real(length);
  rhs[j + 1] = -sines[j] * rhs[j];
  rhs[j] = cosines[j] * rhs[j];
  s.slots[kScale] = real(1 / norm);
  count_iteration(s, modulus(rhs[j + 1]));
}

// `square` and `dot` are the sums of the pass.
__device__ inline void apply_rule(Scalars& s, Rule rule, int line, double square, Wide dot) {
  Wide* const slots = s.slots;
  const double norm = sqrt(square);
  switch (rule) {
    case Rule::None:
      return;
    case Rule::CgStep:
      return set_with_negative(s, kAlpha,
                               real(keep_sign(s, kCurvature, dot.re) ? slots[kRho].re / dot.re : 0));
    case Rule::CgTest:
    case Rule::CgTestAndDirection:
      count_iteration(s, norm);
      if (rule == Rule::CgTest || s.status != Status::Running) return;
      [[fallthrough]];
    case Rule::CgDirection:
      slots[kBeta] = real(slots[kRho].re == 0 ? 0 : dot.re / slots[kRho].re);
      return void(keep_sign(s, kRho, dot.re));
    case Rule::BiStart:
      return void(slots[kRho] = dot);
    case Rule::BiStep:
    case Rule::BiOmega: {
      const Wide step = rule == Rule::BiStep ? slots[kRho] / dot : conjugate(dot) / real(square);
      if (!is_usable(step)) s.status = Status::Breakdown;
      return set_with_negative(s, rule == Rule::BiStep ? kAlpha : kOmega, step);
    }
    case Rule::BiHalf:
      if (norm <= s.target) count_iteration(s, norm);
      return;
    case Rule::BiTest:
      count_iteration(s, norm);
      if (s.status == Status::Running && !(modulus(dot) > 1e-17 * norm)) s.status = Status::Breakdown;
      slots[kBeta] = dot / slots[kRho] * (slots[kAlpha] / slots[kOmega]);
      slots[kMix] = slots[kBeta] * slots[kMinusOmega];
      return void(slots[kRho] = dot);
    case Rule::ArnoldiStart:
      slots[kScale] = real(1 / norm);
      return void(s.array(3, line)[0] = real(norm));
    case Rule::Arnoldi:
      return add_arnoldi_column(s, line, norm);
    case Rule::BackSubstitute:
      for (int i = s.iterations - 1; i >= 0; --i) {
        Wide sum = s.array(3, line)[i];
        for (int j = i + 1; j < s.iterations; ++j)
          sum = multiply_add(s.array(4 + j, line)[i], s.array(0, line)[j], sum);
        s.array(0, line)[i] = -sum / s.array(4 + i, line)[i];
      }
  }
}

}  // namespace ashlar
