#pragma once

#include <vector>

#include "kernels/potential.h"
#include "model/model.h"

namespace dptab::model {

// One centre element of a simulation.
struct Target {
  const std::vector<int>& types;  // the model's type for each element
  int center;                     // the model's type
  Precision precision;
  std::vector<double> usual_closest;  // by element: few neighbours come closer
};

Selection selection_of(const Slots& slots, const std::vector<int>& types);

// The largest y that an angular term meets if no neighbour is closer than `r`.
double largest_y(const Environment& environment, double r);

// Terms, without runs, whose sums add up to the descriptor's. Raises `table_error` to what it measures.
std::vector<Term> compile_terms(const Descriptor& descriptor, const Target& target, double& table_error);

}  // namespace dptab::model
