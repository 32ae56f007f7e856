#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/model.h"
#include "plugin/style/ranks.h"

// Reads and compiles models for all ranks at once. The results outlive `clear` and the LAMMPS instance, and
// are found again by the file's content.
namespace dptab::style {

struct LoadedModel {
  std::string fingerprint;
  std::shared_ptr<const model::Model> model;
};

// Only the first rank needs to see the file.
LoadedModel load_model(const std::string& path, const Ranks& ranks);

// `usual` is as in compile(). Any potential is right for any atoms, so only a long run has one made anew for
// closer ones.
std::shared_ptr<const Potential> load_potential(const LoadedModel& loaded, const std::vector<int>& types,
                                                Precision precision, const Matrix& usual, bool is_long,
                                                const Ranks& ranks);

}  // namespace dptab::style
