#pragma once

#include <cmath>
#include <type_traits>

#include "kernels/cpu/buffers.h"

// What packing needs to know of an instruction set.
namespace dptab::cpu {

// The register tile of a matrix product.
struct Tile {
  int64_t double_lanes = 0;
  int64_t float_lanes = 0;
  int64_t vectors = 0;  // across

  // Of the next panel of a matrix. One vector is hardly faster than two, so it joins the panel before it.
  constexpr int64_t panel_vectors(int64_t left) const { return left <= vectors + 1 ? left : vectors; }

  template <class T>
  int64_t lanes() const {
    return sizeof(T) == sizeof(double) ? double_lanes : float_lanes;
  }
};

// Products of smaller numbers turn subnormal, which many processors compute a hundred times slower.
template <class T>
T narrow(double value) {
  return std::abs(value) < (std::is_same_v<T, float> ? 1e-24 : 1e-150) ? 0 : static_cast<T>(value);
}

// [row][column], with each row padded to whole vectors of `lanes`.
template <class T, class Value>
Aligned<T> pack_rows(int64_t rows, int64_t columns, int64_t lanes, Value value) {
  const Size padded = Size(columns).rounded_up_to(lanes);
  Aligned<T> result((padded * rows).get());
  for (int64_t row = 0; row < rows; ++row) {
    T* out = result.data() + row * padded.get();
    for (int64_t column = 0; column < columns; ++column) out[column] = narrow<T>(value(row, column));
  }
  return result;
}

}  // namespace dptab::cpu
