#pragma once

#include <vector>

#include "kernels/potential.h"
#include "model/compile/terms.h"
#include "model/configuration.h"

namespace dptab::model {

// Random neighbourhoods of one centre element, about as full as those that the model was trained on.
// They measure how far a recipe is from the exact one.
class Probes {
 public:
  Probes(const Model& model, const Target& target, const Recipe& exact);

  // The largest difference in a force (eV/A), an energy or a quarter of the mean diagonal virial (eV).
  double error(Recipe recipe) const;

  // A moments term's sums for some probes, as rows, whatever its selection's limits; none for other terms.
  Matrix sums(const Term& term) const;

 private:
  std::vector<double> evaluate(Recipe recipe) const;

  const Model& model_;
  int element_;
  std::vector<int> elements_;  // each maps to itself
  // The centres come first, all at the origin; each has neighbours of its own.
  std::vector<double> positions_;
  std::vector<int> types_;
  std::vector<std::vector<int>> rows_;
  Configuration parameters_;
  std::vector<double> exact_;
};

}  // namespace dptab::model
