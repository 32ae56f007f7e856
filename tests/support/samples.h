#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "model/configuration.h"
#include "model/model.h"

// The models and recorded results in tests/data. Paths start there.
namespace dptab::test {

// A line of recorded/index.txt: what DeePMD-kit 3.2.0 gave for a model and a structure.
struct Recording {
  std::string name;  // of the file in recorded/, without .txt
  std::string model;
  std::string structure;
  std::vector<double> frame_parameters;
  std::vector<double> atom_parameters;  // the same for every atom

  model::Configuration configuration() const;
  model::Evaluation expected() const;  // per-atom values only
};

std::vector<Recording> recordings();

// For GoogleTest's names and messages.
std::string test_name(std::string text);
inline void PrintTo(const Recording& recording, std::ostream* out) { *out << recording.name; }

// A LAMMPS data file of atom_style atomic, in a rectangular periodic box. Type 1 becomes type 0.
model::Configuration read_structure(const std::string& path);

// As a step of a long run, to which an engine tunes itself.
model::Configuration in_trajectory(model::Configuration atoms);

std::vector<int> all_types(const model::Model& model);

// In eV/A, and at least 1.
double largest_force(const model::Evaluation& result);

// Succeeds if forces, per-atom energies and per-atom virials all agree within `tolerance`.
testing::AssertionResult agree(const model::Evaluation& found, const model::Evaluation& expected,
                               double tolerance);

}  // namespace dptab::test
