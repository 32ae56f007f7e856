#include "tests/support/samples.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>

namespace dptab::test {
namespace {

std::ifstream open(const std::string& path) {
  std::ifstream file(path);
  require(file.good(), "cannot open ", path, "; tests run in tests/data");
  return file;
}

}  // namespace

std::vector<Recording> recordings() {
  std::vector<Recording> found;
  std::ifstream index = open("recorded/index.txt");
  for (std::string line; std::getline(index, line);) {
    if (line.empty() || line[0] == '#') continue;
    std::istringstream words(line);
    Recording& recording = found.emplace_back();
    words >> recording.name >> recording.model >> recording.structure;
    for (std::string keyword; words >> keyword; words.clear()) {
      auto& values = keyword == "fparam" ? recording.frame_parameters : recording.atom_parameters;
      for (double value = 0; words >> value;) values.push_back(value);
    }
  }
  return found;
}

model::Configuration Recording::configuration() const {
  model::Configuration result = read_structure(structure);
  result.frame_parameters = frame_parameters;
  for (size_t atom = 0; atom < result.types.size(); ++atom) {
    result.atom_parameters.insert(result.atom_parameters.end(), atom_parameters.begin(),
                                  atom_parameters.end());
  }
  return result;
}

model::Evaluation Recording::expected() const {
  std::ifstream dump = open("recorded/" + name + ".txt");
  for (std::string line; std::getline(dump, line) && !line.starts_with("ITEM: ATOMS");) {
  }
  model::Evaluation result;
  for (int id = 0; dump >> id;) {
    for (double& value : result.forces.emplace_back()) dump >> value;
    dump >> result.energies.emplace_back();
    for (double& value : result.virials.emplace_back()) dump >> value;
  }
  return result;
}

std::string test_name(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return !std::isalnum(letter); }, '_');
  return text;
}

model::Configuration read_structure(const std::string& path) {
  std::ifstream file = open(path);
  model::Configuration result;
  std::string line;
  while (std::getline(file, line) && !line.starts_with("Atoms")) {
    double low = 0;
    double high = 0;
    std::string name;
    std::istringstream words(line);
    if (line.ends_with(" atoms") && words >> low) result.types.resize(static_cast<size_t>(low));
    if (words >> low >> high >> name && name.ends_with("lo")) result.box.at(name[0] - 'x') = high - low;
  }
  result.positions.resize(result.types.size());
  for (size_t count = 0, id = 0; count < result.types.size() && file >> id;
       ++count, std::getline(file, line)) {
    file >> result.types.at(id - 1);
    --result.types[id - 1];
    for (double& coordinate : result.positions[id - 1]) file >> coordinate;
  }
  return result;
}

model::Configuration in_trajectory(model::Configuration atoms) {
  atoms.steps = INT32_MAX;
  return atoms;
}

std::vector<int> all_types(const model::Model& model) {
  std::vector<int> types(model.types);
  std::iota(types.begin(), types.end(), 0);
  return types;
}

double largest_force(const model::Evaluation& result) {
  double largest = 1;
  for (const model::Vector& force : result.forces)
    largest = std::max(largest, std::hypot(force[0], force[1], force[2]));
  return largest;
}

testing::AssertionResult agree(const model::Evaluation& found, const model::Evaluation& expected,
                               double tolerance) {
  const auto [force, energy, virial] = model::compare(found, expected);
  const bool close = force <= tolerance && energy <= tolerance && virial <= tolerance;
  return testing::AssertionResult(close)
         << "forces differ by " << force << ", energies by " << energy << " and virials by " << virial
         << "; the tolerance is " << tolerance;
}

}  // namespace dptab::test
