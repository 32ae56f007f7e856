#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "kernels/gpu/open.h"
#include "model/configuration.h"
#include "tools/report.h"

namespace dptab::tools {

struct CheckOptions {
  std::vector<std::string> elements;
  std::vector<Precision> precisions = {Precision::full, Precision::mixed};
  Device device = Device::automatic;  // the CPU, and a GPU if there is one
  int atoms = 48;
  uint32_t seed = 1;
};

// A configuration, with its types numbered as elements, and the reference evaluator's answer.
struct Trial {
  std::string name;
  model::Configuration configuration;
  model::Evaluation expected;
};

std::vector<Trial> make_trials(const model::Model& model, const std::vector<int>& types, int atoms,
                               uint32_t seed);

// The largest errors, relative to the size of the trial's forces or virials.
model::Differences relative_errors(Engine& engine, const Trial& trial);

double tolerance(const model::Model& model, Precision precision);
bool within_tolerance(const model::Differences& errors, double tolerance);

struct Verdict {
  Report report;
  bool passed = false;
};

Verdict check(const model::Model& model, const CheckOptions& options, std::ostream& progress);

}  // namespace dptab::tools
