#pragma once

#include <optional>

#include "kernels/potential.h"
#include "model/compile/terms.h"

namespace dptab::model {

// A cheaper recipe for atoms with no neighbour closer than usual, if there is one that is worth its memory
// and passes its error check against `full`, the recipe of `target`. Raises `table_error` to its own.
std::optional<Recipe> reduce(const Model& model, Target target, const Recipe& full, double& table_error);

}  // namespace dptab::model
