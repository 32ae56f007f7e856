#pragma once

#include <span>
#include <vector>

#include "kernels/network.h"

namespace dptab::cpu {

// Rising: units so saturated that no input within `radius` of the usual one can wake them. Together they add
// at most about `allowed` to a force, in eV/A, given the size of the energy's gradient by each output.
std::vector<int> idle_units(const Layer& layer, std::span<const double> usual_inputs, double radius,
                            std::span<const double> by_outputs, double allowed);

}  // namespace dptab::cpu
