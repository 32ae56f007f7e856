#pragma once

#include <span>
#include <vector>

#include "kernels/network.h"

namespace dptab::model {

// The x at which a relu, relu6 or silut unit of an embedding net changes branch, in no order.
// `grid` rises, and is fine enough that no smooth unit changes twice between two of its points.
std::vector<double> find_kinks(const Network& net, std::span<const double> context, std::vector<double> grid);

}  // namespace dptab::model
