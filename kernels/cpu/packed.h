#pragma once

#include <vector>

#include "kernels/cpu/buffers.h"
#include "kernels/potential.h"

// A recipe's numbers in the working precision T, in the order in which the kernels read them.
namespace dptab::cpu {

// The register tile of a matrix product.
struct Tile {
  int64_t double_lanes = 0;
  int64_t float_lanes = 0;
  int64_t vectors = 0;  // across

  template <class T>
  int64_t lanes() const {
    return sizeof(T) == sizeof(double) ? double_lanes : float_lanes;
  }
};

// [slice of rows][panel][row][column], where a panel is one tile wide; the last of each may be smaller.
// One panel stays in the first-level cache while a block's rows pass over it.
template <class T>
struct Panels {
  int64_t depth = 0;
  int64_t slice = 0;
  int64_t columns = 0;  // padded with zeros to whole vectors
  Aligned<T> values;
};

template <class T>
struct PackedLayer {
  const Layer* source = nullptr;
  Panels<T> forward;   // [input][output]
  Panels<T> backward;  // [output][input]; in the first layer only for the strong features
  Aligned<T> bias;     // these two are padded to whole vectors
  Aligned<T> gain;
};

template <class T>
struct PackedTable {
  struct Span {
    double middle;
    double scale;  // t = (x - middle) * scale
  };
  std::vector<double> knots;
  std::vector<Span> spans;  // by row
  Aligned<T> by_power;      // [row][power][padded channel], to sum channels
  Aligned<T> by_channel;    // [row][channel][power], to sum the gradient's polynomial

  int rows() const { return static_cast<int>(spans.size()); }
};

template <class T>
struct PackedTerm {
  const Term* source = nullptr;
  int channels = 0;
  int padded_channels = 0;
  int most_rows = 0;
  int axes = 0;  // the channels that are some run's axis come before this one
  std::vector<PackedTable<T>> tables;
  Aligned<T> base;     // [c][padded channel]
  Aligned<T> offsets;  // [element][c][padded channel]
};

// The gradient by the first `strong` features is computed in T, and that by the `faint` rest in float32.
template <class T>
struct PackedPart {
  const Part* source = nullptr;
  int strong = 0;
  int faint = 0;
  std::vector<PackedTerm<T>> terms;
  std::vector<PackedLayer<T>> layers;
  Panels<float> faint_backward;
};

template <class T>
using PackedRecipe = std::vector<PackedPart<T>>;

// The result points into the recipe.
template <class T>
PackedRecipe<T> pack(const Recipe& recipe, const Tile& tile);

// Throws unless the recipe still has the shapes that were packed.
template <class T>
void require_same_shapes(const PackedRecipe<T>& packed, const Recipe& recipe);

}  // namespace dptab::cpu
