#pragma once

#include <span>

#include "kernels/cpu/neighbors.h"

namespace dptab::cpu {

// Moves each centre and its neighbours a little, as heat will, so that even a perfect lattice gives a varied
// sample. No pair leaves the range from `closest`, by element, to `cutoff`. The same pairs always move alike.
void shake(std::span<const double> closest, double cutoff, Pairs& pairs);

}  // namespace dptab::cpu
