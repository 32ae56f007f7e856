#pragma once

#include <functional>
#include <vector>

#include "kernels/cpu/kernels.h"

// Fits a recipe to the atoms of a running simulation, which resemble each other. Their differences from a
// typical atom are small enough for float32, and units that are saturated for all of them need not be run.
namespace dptab::cpu {

// By fine input of a net.
struct InputStatistics {
  std::vector<double> means;
  std::vector<double> largest;  // in magnitude
};

// What a sample of centres gave.
struct Trial {
  std::vector<double> results;               // energies and forces
  std::vector<InputStatistics> inputs;       // by part; none if the sample is empty
  std::vector<std::vector<Spread>> spreads;  // [part][layer]
};

// Evaluates the sample with a tuned recipe, or without one if that is empty.
template <class T>
using Attempt = std::function<Trial(const PackedRecipe<T>&)>;

// The fastest tuned recipe whose results on the sample agree with the plain ones. It may be empty.
// `is_reduced` says that the channels of each term fall in importance.
template <class T>
PackedRecipe<T> tune(const Recipe& recipe, bool is_reduced, const Tile& tile, const Attempt<T>& attempt);

}  // namespace dptab::cpu
