#pragma once

#include <vector>

#include "kernels/matrix.h"
#include "model/model.h"

namespace dptab::model {

// The ranges that deserve a recipe of their own, the widest first. Each gives, by element, a distance from
// the centre that few neighbours come within. They decide only the speed. `usual` is as in compile().
std::vector<std::vector<double>> recipe_ranges(const Model& model, int center, const std::vector<int>& types,
                                               const Matrix& usual);

}  // namespace dptab::model
