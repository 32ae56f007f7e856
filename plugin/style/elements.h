#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/model.h"

namespace dptab::style {

// Ties LAMMPS's atom types to a model. Element e of the compiled potential is the model's type used[e].
struct ElementMap {
  std::vector<int> used;             // rising
  std::vector<int> element_of_type;  // [LAMMPS type - 1]; -1 for NULL

  int model_type(size_t type_index) const {
    return element_of_type[type_index] < 0 ? -1 : used[element_of_type[type_index]];
  }
};

// By name, or by position if there are no names.
ElementMap map_elements(const model::Model& model, std::span<const std::string> names, int types);

// As "1 = O, 2 = H, 3 = NULL".
std::string describe(const ElementMap& map, const model::Model& model);

// A sentence for each type whose mass, in dalton, speaks against its element.
std::vector<std::string> contradicting_masses(const ElementMap& map, const model::Model& model,
                                              std::span<const double> masses);

}  // namespace dptab::style
