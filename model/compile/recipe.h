#pragma once

#include "kernels/potential.h"
#include "model/compile/terms.h"
#include "model/model.h"

namespace dptab::model {

// The recipe for the target, with the model's own channels and features. A moments term has one run per axis
// channel, from that channel to the last. Raises `table_error` to what it measures.
Recipe compile_recipe(const Model& model, const Target& target, double& table_error);

}  // namespace dptab::model
