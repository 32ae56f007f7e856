#pragma once

#include "kernels/potential.h"
#include "model/compile/terms.h"

namespace dptab::model {

// Given an element with the target's recipe, puts cheaper ones before it, for atoms with no neighbour closer
// than usual. Each must pass an error check against the given one, and save enough to be worth its memory.
// `usual` is as in compile().
void add_reduced_recipes(const Model& model, Target target, const Matrix& usual, Element& element);

}  // namespace dptab::model
