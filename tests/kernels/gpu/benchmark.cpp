// gpu_benchmark MODEL STRUCTURE [COPIES...]: times whole steps on the structure, repeated COPIES times along
// each axis, with LAMMPS's default skin of ghosts. It first compares the forces with the CPU's.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "kernels/cpu/cpu_engine.h"
#include "kernels/gpu/gpu_engine.h"
#include "kernels/gpu/modules.h"
#include "model/compile.h"
#include "model/formats/read.h"
#include "model/usual_distances.h"
#include "tests/support/samples.h"

namespace dptab {
namespace {

constexpr double kSkin = 2;
constexpr int kSteps = 41;

model::Configuration repeated(const model::Configuration& cell, int copies) {
  model::Configuration all;
  for (int k = 0; k < 3; ++k) all.box[k] = cell.box[k] * copies;
  for (int copy = 0; copy < copies * copies * copies; ++copy) {
    const int shift[] = {copy % copies, copy / copies % copies, copy / copies / copies};
    for (model::Vector position : cell.positions) {
      for (int k = 0; k < 3; ++k) position[k] += shift[k] * cell.box[k];
      all.positions.push_back(position);
    }
    all.types.insert(all.types.end(), cell.types.begin(), cell.types.end());
  }
  return all;
}

void measure(const std::shared_ptr<const Potential>& potential, const model::Neighborhood& neighborhood) {
  gpu::FoundRuntime found = gpu::find_runtime(0);
  require(found.runtime != nullptr, found.reason);
  const auto device = std::make_shared<gpu::Gpu>(std::move(found.runtime));
  const auto engine = gpu::make_engine(potential, device);
  const Atoms atoms = neighborhood.atoms();
  const NeighborList list = neighborhood.neighbors();
  Matrix forces = Matrix::zeros(atoms.types.size(), 3), expected = forces;
  const auto step = [&] { engine->compute(atoms, list, {{forces.values, forces.rows, 3}}); };

  make_cpu_engine(potential)->compute(atoms, list, {{expected.values, expected.rows, 3}});
  step();
  double difference = 0;
  for (size_t i = 0; i < forces.values.size(); ++i) {
    difference = std::max(difference, std::abs(forces.values[i] - expected.values[i]));
  }
  const bool full = potential->precision() == Precision::full;
  require(difference < (full ? 1e-7 : 1e-3), "forces differ from the CPU's by ", difference, " eV/A");

  std::vector<double> times(kSteps);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    step();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  const double median = times[kSteps / 2], count = atoms.local, bytes = device->device_bytes();
  std::printf(
      "%s, %s, %.0f atoms: %.3f ms a step (%.3f to %.3f), %.4f us per atom, %.1f MB, %.0f B per atom, %.0e "
      "eV/A from the CPU\n ",
      engine->description().c_str(), full ? "double" : "mixed", count, median, times.front(), times.back(),
      median * 1e3 / count, bytes / 1e6, bytes / count, difference);

  engine->take_stage_times();
  for (int i = 0; i < kSteps; ++i) step();
  for (const StageTime& stage : engine->take_stage_times()) {
    std::printf(" %s %.3f ms", stage.name.c_str(), stage.seconds * 1e3 / kSteps);
    if (stage.operations > 0) std::printf(" (%.1f TFLOP/s)", stage.operations / stage.seconds / 1e12);
  }
  std::printf("\n");
}

void benchmark(std::span<char*> arguments) {
  require(arguments.size() >= 3, "usage: gpu_benchmark MODEL STRUCTURE COPIES...");
  const model::Model model = model::read_model(arguments[0]);
  const model::Configuration cell = test::read_structure(arguments[1]);
  const Matrix usual = model::usual_distances(model::Neighborhood(cell, model.cutoff()).atoms(), model.types);
  const auto full = model::compile(model, test::all_types(model), Precision::full, usual);
  const auto mixed = model::compile(model, test::all_types(model), Precision::mixed, usual);
  for (const char* copies : arguments.subspan(2)) {
    const model::Neighborhood neighborhood(repeated(cell, std::stoi(copies)), full->cutoff() + kSkin);
    measure(full, neighborhood);
    measure(mixed, neighborhood);
  }
}

}  // namespace
}  // namespace dptab

int main(int argc, char** argv) {
  try {
    dptab::benchmark(std::span(argv, argc).subspan(1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpu_benchmark: %s\n", error.what());
    return 1;
  }
}
