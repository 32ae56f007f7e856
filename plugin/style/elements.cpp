#include "plugin/style/elements.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>

#include "plugin/style/keywords.h"

namespace dptab::style {
namespace {

constexpr std::pair<std::string_view, double> kAtomicWeights[] = {
    {"H", 1.008},   {"He", 4.003},  {"Li", 6.94},   {"Be", 9.012},  {"B", 10.81},   {"C", 12.011},
    {"N", 14.007},  {"O", 15.999},  {"F", 18.998},  {"Ne", 20.18},  {"Na", 22.99},  {"Mg", 24.305},
    {"Al", 26.982}, {"Si", 28.085}, {"P", 30.974},  {"S", 32.06},   {"Cl", 35.45},  {"Ar", 39.95},
    {"K", 39.098},  {"Ca", 40.078}, {"Sc", 44.956}, {"Ti", 47.867}, {"V", 50.942},  {"Cr", 51.996},
    {"Mn", 54.938}, {"Fe", 55.845}, {"Co", 58.933}, {"Ni", 58.693}, {"Cu", 63.546}, {"Zn", 65.38},
    {"Ga", 69.723}, {"Ge", 72.63},  {"As", 74.922}, {"Se", 78.971}, {"Br", 79.904}, {"Kr", 83.798},
    {"Rb", 85.468}, {"Sr", 87.62},  {"Y", 88.906},  {"Zr", 91.224}, {"Nb", 92.906}, {"Mo", 95.95},
    {"Tc", 98},     {"Ru", 101.07}, {"Rh", 102.91}, {"Pd", 106.42}, {"Ag", 107.87}, {"Cd", 112.41},
    {"In", 114.82}, {"Sn", 118.71}, {"Sb", 121.76}, {"Te", 127.6},  {"I", 126.9},   {"Xe", 131.29},
    {"Cs", 132.91}, {"Ba", 137.33}, {"La", 138.91}, {"Ce", 140.12}, {"Pr", 140.91}, {"Nd", 144.24},
    {"Pm", 145},    {"Sm", 150.36}, {"Eu", 151.96}, {"Gd", 157.25}, {"Tb", 158.93}, {"Dy", 162.5},
    {"Ho", 164.93}, {"Er", 167.26}, {"Tm", 168.93}, {"Yb", 173.05}, {"Lu", 174.97}, {"Hf", 178.49},
    {"Ta", 180.95}, {"W", 183.84},  {"Re", 186.21}, {"Os", 190.23}, {"Ir", 192.22}, {"Pt", 195.08},
    {"Au", 196.97}, {"Hg", 200.59}, {"Tl", 204.38}, {"Pb", 207.2},  {"Bi", 208.98}, {"Po", 209},
    {"At", 210},    {"Rn", 222},    {"Fr", 223},    {"Ra", 226},    {"Ac", 227},    {"Th", 232.04},
    {"Pa", 231.04}, {"U", 238.03},  {"Np", 237},    {"Pu", 242},    {"Am", 243},    {"Cm", 247},
    {"Bk", 247},    {"Cf", 251},
};

std::optional<double> atomic_weight(std::string_view name) {
  for (const auto& [symbol, weight] : kAtomicWeights) {
    if (symbol == name) return weight;
  }
  return std::nullopt;
}

// Isotopes pass, unless the mass is that of another of the model's elements.
bool contradicts(double mass, double weight, std::span<const std::string> elements) {
  const double gap = std::abs(mass - weight);
  const auto fits_better = [&](const std::string& name) {
    const std::optional<double> other = atomic_weight(name);
    return other && std::abs(mass - *other) < std::min(gap, 0.005 * *other);
  };
  return gap > 2.1 + 0.01 * weight || std::any_of(elements.begin(), elements.end(), fits_better);
}

int find_type(const model::Model& model, const std::string& name) {
  if (name == "NULL") return -1;
  require(!model.elements.empty(), "the file names no elements, so '", name,
          "' cannot be looked up; give pair_coeff no names, and order the atom types as the model does");
  const auto found = std::find(model.elements.begin(), model.elements.end(), name);
  require(found != model.elements.end(), "there is no element '", name, "'; the model has ",
          join(model.elements));
  return static_cast<int>(found - model.elements.begin());
}

std::vector<int> model_types(const model::Model& model, std::span<const std::string> names, int types) {
  std::vector<int> found;
  if (names.empty()) {
    require(types <= model.types, "there are ", types, " atom types, but the model has only ", model.types,
            "; give pair_coeff an element name or NULL for each type");
    for (int type = 0; type < types; ++type) found.push_back(type);
  } else {
    require(std::ssize(names) >= types, "pair_coeff has too few element names: ", names.size(), " for ",
            types, " atom types; write NULL for a type that the model should ignore");
    for (const std::string& name : names) found.push_back(find_type(model, name));
    found.resize(types);
  }
  return found;
}

}  // namespace

ElementMap map_elements(const model::Model& model, std::span<const std::string> names, int types) {
  const std::vector<int> wanted = model_types(model, names, types);
  ElementMap map;
  map.element_of_type.assign(types, -1);
  for (int type = 0; type < model.types; ++type) {
    if (std::find(wanted.begin(), wanted.end(), type) == wanted.end()) continue;
    for (int index = 0; index < types; ++index) {
      if (wanted[index] == type) map.element_of_type[index] = static_cast<int>(map.used.size());
    }
    map.used.push_back(type);
  }
  require(!map.used.empty(), "pair_coeff maps every atom type to NULL; name at least one element");
  return map;
}

std::string describe(const ElementMap& map, const model::Model& model) {
  std::vector<std::string> names;
  for (size_t index = 0; index < map.element_of_type.size(); ++index) {
    const int type = map.model_type(index);
    names.push_back(concat(index + 1, " = ", type < 0 ? "NULL" : model.type_name(type)));
  }
  return join(names, ", ");
}

std::vector<std::string> contradicting_masses(const ElementMap& map, const model::Model& model,
                                              std::span<const double> masses) {
  std::vector<std::string> sentences;
  for (size_t index = 0; index < masses.size(); ++index) {
    const int type = map.model_type(index);
    const std::optional<double> weight = type < 0 ? std::nullopt : atomic_weight(model.type_name(type));
    if (weight && contradicts(masses[index], *weight, model.elements)) {
      sentences.push_back(concat("atom type ", index + 1, " has the mass ", masses[index],
                                 " u, but is evaluated as ", model.type_name(type), " (", *weight, " u)"));
    }
  }
  return sentences;
}

}  // namespace dptab::style
