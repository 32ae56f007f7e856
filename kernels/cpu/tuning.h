#pragma once

#include <functional>
#include <vector>

#include "kernels/cpu/kernels.h"

// Finds a recipe's plan by trials on a sample of centres. They run in double precision, whose rounding hides
// no error.
namespace dptab::cpu {

// What the sample gave.
struct Trial {
  std::vector<double> results;  // energies and forces
  std::vector<std::vector<LayerSample>>
      layers;  // [part][layer]; only without tuning, and none for an empty sample
};

// Evaluates the sample with a tuned recipe, or without one if that is empty.
using Attempt = std::function<Trial(const PackedRecipe<double>&)>;

// The fastest plan whose results on the sample agree with the plain ones. `is_reduced` says that the channels
// of each term fall in importance.
RecipePlan tune(const Recipe& recipe, bool is_reduced, Precision precision, const Tile& tile,
                const Attempt& attempt);

}  // namespace dptab::cpu
