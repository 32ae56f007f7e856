#pragma once

#include <cmath>
#include <vector>

#include "kernels/cpu/buffers.h"
#include "kernels/potential.h"

// A recipe's numbers in the order in which the kernels read them. What is "fine" is held in the working
// precision T, and what is "coarse" in float32. Only a tuned recipe in double precision has any of the
// latter.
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

// How a layer is run. The default is all of it, in T.
struct LayerPlan {
  std::vector<int>
      coarse;  // rising: the inputs that are multiplied in float32; after the first layer, all or none
  int64_t slice = INT32_MAX;  // the most products that are added up in float32
  // The layer's inputs and the gradient by its weighted sums, for a typical atom. Their products with the
  // weights are taken once, in double, so float32 rounds only an atom's difference from them.
  std::vector<double> usual_inputs;
  std::vector<double> usual_by_sums;
  double radius = INFINITY;  // after the first layer: the plan holds for inputs this close to the usual ones
  std::vector<int> idle;     // rising: units that keep their usual output; only in a layer like x + f(x)
};

// Where a term's features are among the first layer's fine and coarse inputs.
struct FeatureRuns {
  std::vector<Run> fine;
  std::vector<Run> coarse;
};

template <class T>
struct PackedLayer {
  const Layer* source = nullptr;
  int64_t units = 0;  // that are not idle; "unit" below means one of these
  Panels<T> forward;  // [fine input][unit]
  Panels<T> backward;
  Panels<float> coarse_forward;  // [coarse input][unit]
  Panels<float> coarse_backward;
  Aligned<T> bias;  // by unit
  Aligned<T> gain;
  std::vector<T> usual_by_sums;  // by unit; only with coarse inputs

  // Only in the first layer.
  std::vector<FeatureRuns> runs;  // by term
  Aligned<float> usual_features;  // these two by coarse input
  Aligned<float> usual_by_features;

  // Only in the others.
  double radius = INFINITY;
  std::vector<T> usual_inputs;
  std::vector<T> usual_by_inputs;  // only if they are coarse
  std::vector<int> places;         // by unit, among all of the layer's; these two only if some are idle
  std::vector<T> idle_outputs;     // by place
};

inline constexpr int kWidestTablePanel = 4;  // vectors

// A table's coefficients for some of its channels.
template <class T>
struct Coefficients {
  int64_t channels = 0;
  std::vector<int> panels;  // the vectors in each
  Aligned<T> by_power;      // [panel][row][power][channel of the panel], to sum channels
  Aligned<T> by_channel;    // [row][channel][power], to sum the gradient's polynomial
};

template <class T>
struct PackedTable {
  struct Span {
    double middle;
    double scale;  // t = (x - middle) * scale
  };
  std::vector<double> knots;
  std::vector<Span> spans;  // by row
  Coefficients<T> fine;     // the first channels
  Coefficients<float> coarse;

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

template <class T>
using PackedNet = std::vector<PackedLayer<T>>;

// In a tuned recipe, terms or a net that are left empty are taken from the plain one.
template <class T>
struct PackedPart {
  const Part* source = nullptr;
  std::vector<PackedTerm<T>> terms;
  PackedNet<T> net;
};

template <class T>
using PackedRecipe = std::vector<PackedPart<T>>;

// The results of these three point into their first argument.
template <class T>
PackedRecipe<T> pack(const Recipe& recipe, const Tile& tile);

// The channels after the first `fine_vectors` vectors of float32 are coarse.
template <class T>
std::vector<PackedTerm<T>> pack_terms(const Part& part, int64_t fine_vectors, const Tile& tile);

template <class T>
PackedLayer<T> pack_layer(const Part& part, size_t index, const LayerPlan& plan, const Tile& tile);

// Throws unless the recipe still has the shapes that were packed.
template <class T>
void require_same_shapes(const PackedRecipe<T>& packed, const Recipe& recipe);

}  // namespace dptab::cpu
