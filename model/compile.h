#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/potential.h"
#include "model/model.h"

namespace dptab::model {

// Processes that need the same potential, and so share the work of building it.
struct Team {
  int rank = 0;
  int size = 1;
  // Gives every process the bytes that `root` has. All call it together. Unused by a team of one.
  std::function<void(std::string& bytes, int root)> broadcast;
};

// What `precision auto` means for this model.
inline Precision natural_precision(const Model& model) {
  return model.single_precision ? Precision::mixed : Precision::full;
}

// Element e of the potential is the model's type types[e]. If any process of the team fails, all throw
// the same Error. `usual`, from usual_distances(), makes the potential faster for atoms like those; it may be
// empty.
std::shared_ptr<const Potential> compile(const Model& model, const std::vector<int>& types,
                                         Precision precision, const Matrix& usual = {},
                                         const Team& team = {});

}  // namespace dptab::model
