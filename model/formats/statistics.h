#pragma once

#include <span>
#include <vector>

#include "model/model.h"

namespace dptab::model {

// From DeePMD-kit's davg and dstd, each [a][slot][component] with 4 components, or 1 in se_e2_r. Throws
// unless they are the same in every slot and direction, as training leaves them.
std::vector<Statistics> uniform_statistics(std::span<const double> means, std::span<const double> deviations,
                                           int types, int slots, int components);

}  // namespace dptab::model
