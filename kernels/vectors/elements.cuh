// Operations on vectors whose element type is known at run time. A thread takes an element, or every so many.
#pragma once

#include "common/arithmetic.cuh"
#include "common/element.cuh"
#include "common/items.cuh"

namespace ashlar {

// The places of the integer types in `ElementType` of src/scalar.rs.
constexpr int kInt32Tag = 6, kInt64Tag = 7;

// The nearest integer, or the end of the range. A NaN gives zero.
__device__ inline i64 nearest_integer(double value) { return value == value ? __double2ll_rn(value) : 0; }

ASHLAR_KERNEL ashlar_convert_vector(const Source* source, SourceTag from_type, i64 length, ElementTag to_type,
                                    void* target) {
  if (item() >= length) return;
  Wide value{};
  i64 whole = 0;
  if (from_type >= kInt32Tag) {
    whole = from_type == kInt32Tag ? static_cast<const int*>(source)[item()] : static_cast<const i64*>(source)[item()];
    value.re = whole;
  } else {
    with_scalar(from_type, [&](auto zero) { value = to_wide(static_cast<const decltype(zero)*>(source)[item()]); });
    if (to_type >= kInt32Tag) whole = nearest_integer(value.re);
  }
  if (to_type == kInt32Tag) static_cast<int*>(target)[item()] = max(-0x80000000LL, min(whole, 0x7fffffffLL));
  if (to_type == kInt64Tag) static_cast<i64*>(target)[item()] = whole;
  with_scalar(to_type, [&](auto zero) { from_wide(static_cast<decltype(zero)*>(target)[item()], value); });
}

// Element i becomes first + i step.
ASHLAR_KERNEL ashlar_count_from(u64 first, u64 step, i64 length, ElementBytes bytes, void* target) {
  if (item() >= length) return;
  if (bytes == 4) static_cast<unsigned*>(target)[item()] = first + item() * step;
  if (bytes == 8) static_cast<u64*>(target)[item()] = first + item() * step;
}

// SplitMix64's output number `counter`, as a fraction of so many bits. src/primitives/vectors/random.rs has the same.
__device__ inline double random_fraction(u64 state, u64 counter, int bits) {
  u64 z = state + (counter + 1) * 0x9e3779b97f4a7c15ull;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ z >> 27) * 0x94d049bb133111ebull;
  return ldexp(double((z ^ z >> 31) >> (64 - bits)), -bits);
}

ASHLAR_KERNEL ashlar_fill_random(u64 state, int bits, i64 length, ElementTag type, void* target) {
  if (item() >= length) return;
  with_scalar(type, [&](auto zero) {
    const Wide value{random_fraction(state, 2 * item(), bits), random_fraction(state, 2 * item() + 1, bits)};
    from_wide(static_cast<decltype(zero)*>(target)[item()], value);
  });
}

// Raises `greatest`, which is zero at first, to a key that sorts as the real values do, or as their negatives. A NaN's
// key is all ones.
ASHLAR_KERNEL ashlar_greatest_element(const void* x, ElementTag type, i64 length, Flag negates, u64* greatest) {
  u64 most = 0;
  with_scalar(type, [&](auto zero) {
#pragma unroll 4
    for (i64 i = item(); i < length; i += i64(gridDim.x) * blockDim.x) {
      const double value = to_wide(static_cast<const decltype(zero)*>(x)[i]).re;
      const u64 bits = __double_as_longlong(value) ^ u64(negates) << 63;
      most = max(most, value != value ? ~0ull : bits >> 63 ? ~bits : bits | 1ull << 63);
    }
  });
  raise_largest(greatest, most);
}

// A scatter takes three launches, so that the last of equal indices wins whatever the order of arrival. The first
// clears the owners of the places that are named, the second raises each to its last index, and the third copies.
ASHLAR_KERNEL ashlar_scatter(const void* source, const int* indices, i64 count, int pass, int* owners,
                             ElementBytes bytes, void* target) {
  if (item() >= count) return;
  const int place = indices[item()];
  if (pass == 0) owners[place] = 0;
  if (pass == 1) atomicMax(owners + place, int(item()));
  if (pass < 2 || (owners && owners[place] != item())) return;
  with_word(bytes, [&](auto zero) {
    static_cast<decltype(zero)*>(target)[place] = static_cast<const decltype(zero)*>(source)[item()];
  });
}

}  // namespace ashlar
