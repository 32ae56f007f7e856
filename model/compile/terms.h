#pragma once

#include <algorithm>
#include <vector>

#include "kernels/potential.h"
#include "model/model.h"

namespace dptab::model {

// One centre element of a simulation.
struct Target {
  const std::vector<int>& types;  // the model's type for each element
  int center;                     // the model's type
  Precision precision;
  std::vector<double> closest;  // by element: the recipe serves no closer neighbour
  double tolerance;             // of its tables, relative

  double nearest() const { return *std::min_element(closest.begin(), closest.end()); }
};

Selection selection_of(const Slots& slots, const std::vector<int>& types);

// Terms, without runs, whose sums add up to the descriptor's. Raises `table_error` to what it measures.
std::vector<Term> compile_terms(const Descriptor& descriptor, const Target& target, double& table_error);

}  // namespace dptab::model
