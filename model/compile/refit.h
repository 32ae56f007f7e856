#pragma once

#include <span>

#include "kernels/potential.h"

namespace dptab::model {

// Gives the term's tables as few rows as keep each channel's error, times its weight, below 1. The error is
// in what one neighbour adds to the sums, or in the slope of that. The tables then start at `closest`, by
// element.
void refit(Term& term, std::span<const double> weights, std::span<const double> closest);

}  // namespace dptab::model
