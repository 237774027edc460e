// Sums runs of blocks. A thread takes one value of the result and adds its terms in their order, so the
// bits are those of the host's loop in src/primitives/combine.rs, which describes the arguments.
#pragma once

#include "common/element.cuh"
#include "common/items.cuh"

namespace ashlar {

ASHLAR_KERNEL ashlar_combine(const void* source, const int* order, const int* starts, i64 values, i64 unit, i64 minor,
                             ElementTag type, void* target) {
  if (item() >= values) return;
  const i64 block = unit == 1 ? item() : item() / unit, within = item() - block * unit;
  const i64 place = minor == 1 ? within : within % minor * (unit / minor) + within / minor;
  const int first = starts ? starts[block] : block, end = starts ? starts[block + 1] : block + 1;
  with_scalar(type, [&](auto value) {
    using T = decltype(value);
    const auto term = [&](int i) { return static_cast<const T*>(source)[(order ? order[i] : i) * unit + place]; };
    value = term(first);
    if (end - first > 1) {
      Sum<T> sum = widen(value);
#pragma unroll 4
      for (int i = first + 1; i < end; ++i) sum = sum + widen(term(i));
      narrow(value, sum);
    }
    static_cast<T*>(target)[item()] = value;
  });
}

}  // namespace ashlar
