#pragma once

#include "kernels/potential.h"
#include "model/compile/terms.h"
#include "model/model.h"

namespace dptab::model {

// The recipe for the members, with the model's own channels and features. A moments term has one run per axis
// channel, from that channel to the last. Raises `table_error` to what it measures.
Recipe compile_recipe(const Model& model, const Target& target, double& table_error);

// Adds the model's added tables to a recipe, one part each. They are exact, and leave nothing to reduce.
void add_pair_sums(const Model& model, const Target& target, Recipe& recipe);

}  // namespace dptab::model
