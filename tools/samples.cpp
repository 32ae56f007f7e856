#include "tools/samples.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/limits.h"

namespace dptab::tools {
namespace {

using model::Model;

constexpr int kMostTypes = 6;         // tables are built for each pair
constexpr double kMostDensity = 0.1;  // water's; sel often has room for far more than any real solid
constexpr double kFilled = 0.7;       // of the slots
// Random placement jams when the closest distance passes 0.9 of the mean spacing, and is slow before that.
constexpr double kSpacingShare = 0.8;

std::vector<const model::Slots*> all_slots(const Model& model) {
  std::vector<const model::Slots*> slots;
  for (const model::Member& member : model.members) {
    for (const model::Descriptor& descriptor : member.descriptors) slots.push_back(&descriptor.slots);
  }
  for (const model::PairSum& table : model.added_tables) slots.push_back(&table.slots);
  return slots;
}

std::vector<int> pattern_of(const model::Slots& slots, const std::vector<int>& types) {
  int fewest = slots.total;
  for (int type : types) {
    if (slots.most[type] > 0) fewest = std::min(fewest, slots.most[type]);
  }
  std::vector<int> pattern;
  for (int type : types) {
    const long repeats = std::lround(double(slots.most[type]) / std::max(fewest, 1));
    pattern.insert(pattern.end(), std::clamp(repeats, 1L, 4L), type);
  }
  return pattern;
}

std::vector<double> means(const Model& model, model::Normalization model::Member::*which, int count) {
  for (const model::Member& member : model.members) {
    if (!(member.*which).mean.empty()) return (member.*which).mean;
  }
  return std::vector<double>(count);
}

}  // namespace

int find_type(const Model& model, const std::string& word) {
  const auto named = std::find(model.elements.begin(), model.elements.end(), word);
  if (named != model.elements.end()) return int(named - model.elements.begin());
  for (int type = 0; type < model.types; ++type) {
    if (word == std::to_string(type + 1)) return type;
  }
  std::string known;
  for (const std::string& element : model.elements) known += element + ", ";
  fail("the model has no element '", word, "'; give ", known, known.empty() ? "" : "or ",
       "a number from 1 to ", model.types);
}

std::vector<int> choose_types(const Model& model, const std::vector<std::string>& words) {
  std::vector<int> types;
  for (const std::string& word : words) {
    const int type = find_type(model, word);
    if (std::find(types.begin(), types.end(), type) == types.end()) types.push_back(type);
  }
  const int count = words.empty() ? std::min(model.types, kMostTypes) : 0;
  for (int i = 0; i < count; ++i) types.push_back(i * model.types / count);
  return types;
}

std::vector<std::string> type_names(const Model& model, const std::vector<int>& types) {
  std::vector<std::string> names;
  names.reserve(types.size());
  for (int type : types)
    names.push_back(model.elements.empty() ? std::to_string(type + 1) : model.elements[type]);
  return names;
}

Mixture typical_mixture(const Model& model, const std::vector<int>& types) {
  const std::vector<const model::Slots*> selections = all_slots(model);
  Mixture mixture = {selections.empty() ? types : pattern_of(*selections.front(), types), kMostDensity};
  for (const model::Slots* slots : selections) {
    double room = slots->total;  // how many neighbours fit, in this mixture
    for (int type : types) {
      const double share = double(std::count(mixture.pattern.begin(), mixture.pattern.end(), type)) /
                           double(mixture.pattern.size());
      if (slots->most[type] > 0) room = std::min(room, slots->most[type] / share);
    }
    const double sphere = 4 * std::numbers::pi / 3 * std::pow(slots->reach, 3);
    mixture.density = std::min(mixture.density, kFilled * std::max(room, 1.0) / sphere);
  }
  const double spaced = std::min(kSpacingShare / std::cbrt(mixture.density), model.cutoff() / 2);
  mixture.closest = std::max({spaced, model.training_distance, shortest_distance(model)});
  mixture.density = std::min(mixture.density, std::pow(kSpacingShare / mixture.closest, 3));
  return mixture;
}

double shortest_distance(const Model& model) {
  return std::max(limits::kContact, model.pair_table ? model.pair_table->grid.start : 0);
}

void set_typical_parameters(const Model& model, model::Configuration& configuration) {
  configuration.frame_parameters =
      model.default_frame_parameters.empty()
          ? means(model, &model::Member::frame_parameters, model.frame_parameters)
          : model.default_frame_parameters;
  const std::vector<double> mean = means(model, &model::Member::atom_parameters, model.atom_parameters);
  configuration.atom_parameters.clear();
  for (size_t atom = 0; atom < configuration.types.size(); ++atom) {
    configuration.atom_parameters.insert(configuration.atom_parameters.end(), mean.begin(), mean.end());
  }
}

model::Configuration as_elements(model::Configuration configuration, const std::vector<int>& types) {
  for (int& type : configuration.types)
    type = int(std::find(types.begin(), types.end(), type) - types.begin());
  return configuration;
}

}  // namespace dptab::tools
