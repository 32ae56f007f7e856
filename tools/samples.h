#pragma once

#include <string>
#include <vector>

#include "model/configuration.h"

// Elements, densities and distances that suit a model, for commands that make up their own atoms.
namespace dptab::tools {

// The model's type with this name, or with this number, counted from 1 like LAMMPS's types.
int find_type(const model::Model& model, const std::string& word);

// The types that `words` name, each once. Without words, all of them, or a few if there are very many.
std::vector<int> choose_types(const model::Model& model, const std::vector<std::string>& words);

std::vector<std::string> type_names(const model::Model& model, const std::vector<int>& types);

// Roughly the condensed matter that the model was made for.
struct Mixture {
  std::vector<int> pattern;  // types, each repeated in proportion to its slots
  double density = 0;        // atoms per cubic angstrom; it fills most of the slots
  double closest = 0;        // angstrom; as far apart as random atoms go, and outside the training distance
};
Mixture typical_mixture(const model::Model& model, const std::vector<int>& types);

// The shortest distance at which the model is defined.
double shortest_distance(const model::Model& model);

// Gives the frame and every atom the model's default parameters, or else the training data's means.
void set_typical_parameters(const model::Model& model, model::Configuration& configuration);

// Renumbers the model's types as a potential that was compiled for `types` does.
model::Configuration as_elements(model::Configuration configuration, const std::vector<int>& types);

}  // namespace dptab::tools
