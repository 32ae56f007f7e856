#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/matrix.h"

// How a recipe is tuned to the atoms of a running simulation, which resemble each other. The defaults leave
// it plain. What is "fine" is computed in the working precision, and what is "coarse" in float32.
namespace dptab::cpu {

// Ranks come in multiples of the widest vector.
inline constexpr int kRankStep = 16;

// Lists of inputs and of units rise.
struct LayerPlan {
  // The layer's inputs, and the energy's gradient by its weighted sums, for a typical atom. Their products
  // with the weights are taken once, in double, so float32 rounds only an atom's difference from them.
  std::vector<double> usual_inputs;
  std::vector<double> usual_by_sums;
  std::vector<int> coarse;    // inputs; after the first layer, all or none
  int64_t slice = INT32_MAX;  // the most products that are added up in float32

  // After the first layer: the plan holds for inputs this close to the usual ones, and for those the `idle`
  // units keep their usual output. Only a layer like x + f(x) has any.
  double radius = INFINITY;
  std::vector<int> idle;

  // Orthonormal rows, along which atoms differ most: in the first layer in the gradient by the sums, and
  // later in the inputs. Weights that matter little act only along these. The plan holds for an atom of whose
  // difference they leave no more than `residual`.
  Matrix basis;
  double residual = INFINITY;

  // In the first layer, the `slight` inputs have such weights. They are not among the coarse ones, and the
  // plan holds while they add no more than `slight_radius` to the sums.
  std::vector<int> slight;
  double slight_radius = INFINITY;

  // Later, what the basis leaves of the inputs reaches only the `loud` units, or else the sums only along the
  // orthonormal rows of `loud_directions`. The plan holds while the rest of the gradient by the sums is this
  // close to the usual one.
  std::vector<int> loud;
  Matrix loud_directions;
  double quiet_radius = INFINITY;
};

struct PartPlan {
  int64_t fine_channels = INT32_MAX;  // of each term
  std::vector<LayerPlan> layers;      // none if the net is plain
};

using RecipePlan = std::vector<PartPlan>;

}  // namespace dptab::cpu
