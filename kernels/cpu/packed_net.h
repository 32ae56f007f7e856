#pragma once

#include <vector>

#include "kernels/cpu/plan.h"
#include "kernels/cpu/tile.h"
#include "kernels/potential.h"

// A fitting net's numbers in the order in which the kernels read them. T is the working precision.
namespace dptab::cpu {

// [slice of rows][panel][row][column], where a panel is one tile wide; the last of each may differ.
// One panel stays in the first-level cache while a block's rows pass over it.
template <class T>
struct Panels {
  int64_t depth = 0;
  int64_t slice = 0;
  int64_t columns = 0;  // padded with zeros to whole vectors
  Aligned<T> values;
};

template <class T>
struct Weights {
  Panels<T> forward;   // [input][output]
  Panels<T> backward;  // [output][input]

  int64_t inputs() const { return forward.depth; }
  int64_t outputs() const { return backward.depth; }
};

// Where a term's features are among the first layer's fine inputs, and in its row of coarse ones.
struct FeatureRuns {
  std::vector<Run> fine;
  std::vector<Run> coarse;
};

// The row of coarse inputs holds differences from the usual ones. With a basis, `thin` fills in part of it:
//   first layer  [coarse features][along the basis, from the slight features][slight features]
//   others       [along the basis, from the inputs][what that leaves out of each loud unit or direction]
template <class T>
struct PackedLayer {
  const Layer* source = nullptr;
  int64_t units = 0;  // that are not idle; "unit" below means one of these
  Weights<T> fine;
  Weights<float> coarse;
  Weights<float> thin;
  Aligned<T> bias;  // by unit
  Aligned<T> gain;
  std::vector<T> usual_by_sums;  // by unit; only with coarse inputs
  int64_t rank = 0;
  double residual = INFINITY;

  // Only in the first layer.
  std::vector<FeatureRuns> runs;  // by term
  Aligned<float> usual_features;  // these two are laid out as the row of coarse inputs
  Aligned<float> usual_by_features;
  double slight_radius = INFINITY;

  // Only in the others.
  double radius = INFINITY;
  double quiet_radius = INFINITY;
  std::vector<T> usual_inputs;
  std::vector<T> usual_by_inputs;  // only if they are coarse
  std::vector<int> loud;
  int64_t loud_directions = 0;
  std::vector<int> places;      // by unit, among all of the layer's; these two only if some are idle
  std::vector<T> idle_outputs;  // by place

  // In one direction, with one in float32 counted as its share of one in T.
  double multiplications() const {
    const int64_t narrow = coarse.inputs() * coarse.outputs() + thin.inputs() * thin.outputs();
    return static_cast<double>(fine.inputs() * units) +
           static_cast<double>(narrow) * sizeof(float) / sizeof(T);
  }
};

template <class T>
using PackedNet = std::vector<PackedLayer<T>>;

// [slight input][row of the basis]
Matrix slight_weights(const Layer& layer, const LayerPlan& plan);

// The result points into the part.
template <class T>
PackedLayer<T> pack_layer(const Part& part, size_t index, const LayerPlan& plan, const Tile& tile);

}  // namespace dptab::cpu
