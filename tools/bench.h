#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "kernels/gpu/open.h"
#include "model/model.h"
#include "tools/report.h"

namespace dptab::tools {

inline constexpr int kMostBenchAtoms = 2'000'000;

struct BenchOptions {
  std::string data;  // a LAMMPS data file; without one, `atoms` random atoms
  int copies = 1;
  int atoms = 2000;
  std::vector<std::string> elements;  // with a data file, one for each atom type
  std::vector<Precision> precisions = {Precision::full, Precision::mixed};
  Device device = Device::automatic;  // the CPU, and a GPU if there is one
  CpuOptions cpu;
  double skin = 2;     // angstrom
  double seconds = 2;  // for each engine and precision
  bool per_atom = false;
  bool single_points = false;  // else the steps of a long run
};

Report bench(const model::Model& model, const BenchOptions& options, std::ostream& progress);

}  // namespace dptab::tools
