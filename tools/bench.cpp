#include "tools/bench.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <fstream>
#include <numeric>

#include "model/compile.h"
#include "model/usual_distances.h"
#include "tools/data_file.h"
#include "tools/samples.h"

namespace dptab::tools {
namespace {

using model::Configuration;
using model::Model;

constexpr size_t kLeastSteps = 3;
constexpr double kStageShare = 0.3;  // of the time; stages are timed apart, since their clocks cost time

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// In the order of small cells, as LAMMPS keeps its atoms.
void sort_in_space(Configuration& atoms) {
  std::vector<std::pair<model::Vector, int>> sorted;
  sorted.reserve(atoms.types.size());
  for (size_t i = 0; i < atoms.types.size(); ++i) sorted.emplace_back(atoms.positions[i], atoms.types[i]);
  const auto cell = [](const model::Vector& p) {
    return std::array{int(p[2] / 4), int(p[1] / 4), int(p[0] / 4)};
  };
  std::sort(sorted.begin(), sorted.end(),
            [&](const auto& a, const auto& b) { return cell(a.first) < cell(b.first); });
  for (size_t i = 0; i < sorted.size(); ++i) std::tie(atoms.positions[i], atoms.types[i]) = sorted[i];
}

Configuration generate(const Model& model, const BenchOptions& options) {
  const Mixture mixture = typical_mixture(model, choose_types(model, options.elements));
  Configuration atoms =
      random_configuration(model, mixture.pattern, options.atoms, mixture.density, mixture.closest, 1);
  sort_in_space(atoms);
  return atoms;
}

Configuration load(const Model& model, const BenchOptions& options) {
  std::ifstream file(options.data);
  require(file.good(), "cannot open the file");
  Configuration cell = read_data_file(file);
  std::vector<int> types(model.types);
  std::iota(types.begin(), types.end(), 0);
  if (!options.elements.empty()) types.clear();
  for (const std::string& element : options.elements) types.push_back(find_type(model, element));
  for (int& type : cell.types) {
    require(type < std::ssize(types), "atom type ", type + 1,
            " has no element. Name one for each type with --elements");
    type = types[type];
  }
  const double atoms = std::pow(options.copies, 3) * double(cell.types.size());
  require(atoms <= kMostBenchAtoms, "its copies have ", atoms, " atoms; the limit is ", kMostBenchAtoms);
  return replicate(cell, options.copies);
}

// One configuration with its ghosts, list and outputs, as in a step of LAMMPS.
class Workload {
 public:
  Workload(const Configuration& configuration, double list_cutoff, bool per_atom)
      : neighborhood_(configuration, list_cutoff),
        atoms_(neighborhood_.atoms()),
        list_(neighborhood_.neighbors()) {
    const int64_t all = atoms_.positions.rows(), tallied = per_atom ? all : 0;
    forces_ = Matrix::zeros(all, 3);
    virials_ = Matrix::zeros(tallied, 9);
    energies_.resize(tallied);
  }

  int64_t atoms() const { return atoms_.local; }
  Matrix usual_distances(int elements) const { return model::usual_distances(atoms_, elements); }
  double listed_neighbors() const {
    return std::accumulate(list_.counts.begin(), list_.counts.end(), 0.0) / double(atoms());
  }

  Totals step(Engine& engine) {
    return engine.compute(
        atoms_, list_, {{forces_.values, forces_.rows, 3}, energies_, {virials_.values, virials_.rows, 9}});
  }

  // The time of each step, rising. `after_step` is not timed.
  template <class AfterStep>
  std::vector<double> time_steps(Engine& engine, double seconds, AfterStep after_step) {
    std::vector<double> times;
    double spent = 0;
    while (spent < seconds || times.size() < kLeastSteps) {
      spent += times.emplace_back(seconds_of([&] { step(engine); }));
      after_step();
    }
    std::sort(times.begin(), times.end());
    return times;
  }

 private:
  model::Neighborhood neighborhood_;
  Atoms atoms_;
  NeighborList list_;
  Matrix forces_;
  Matrix virials_;
  std::vector<double> energies_;
};

// Each stage's best time in one step.
std::vector<StageTime> time_stages(Engine& engine, Workload& workload, double seconds) {
  std::vector<StageTime> best;
  engine.take_stage_times();
  workload.time_steps(engine, seconds, [&] {
    const std::vector<StageTime> stages = engine.take_stage_times();
    if (best.size() != stages.size()) best = stages;
    for (size_t i = 0; i < stages.size(); ++i) best[i].seconds = std::min(best[i].seconds, stages[i].seconds);
  });
  return best;
}

struct Results {
  Rows runs = {"runs"};
  Rows stages = {"stages"};
};

// `peak` is in operations a second, or 0 if unknown.
void measure(Engine& engine, Workload& workload, double seconds, double peak, double load_time,
             Results& results) {
  const Row who = {{"engine", engine.description()}, {"precision", name(engine.potential().precision())}};
  const auto add = [&](Rows& table, const Row& fields) {
    Row& row = table.rows.emplace_back(who);
    row.insert(row.end(), fields.begin(), fields.end());
  };
  const auto atoms = double(workload.atoms());
  const Totals totals = workload.step(engine);  // also the warm-up
  const std::clock_t start = std::clock();
  const std::vector<double> times = workload.time_steps(engine, seconds * (1 - kStageShare), [] {});
  const double cpu_time = double(std::clock() - start) / CLOCKS_PER_SEC / double(times.size());
  add(results.runs, {{"median", 1e6 * times[times.size() / 2] / atoms, "us/atom-step"},
                     {"best", 1e6 * times.front() / atoms, "us/atom-step"},
                     {"cpu_time", 1e6 * cpu_time / atoms, "us/atom-step"},
                     {"steps", std::ssize(times)},
                     {"load", load_time, "s"},
                     {"tables", double(engine.potential().table_bytes()) / 1e6, "MB"},
                     {"peak", known_if(peak > 0, peak / 1e9), "GFLOP/s"},
                     {"energy", totals.energy / atoms, "eV/atom"}});

  const std::vector<StageTime> stages = time_stages(engine, workload, seconds * kStageShare);
  double total = 0;
  for (const StageTime& stage : stages) total += stage.seconds;
  for (const StageTime& stage : stages) {
    if (stage.seconds == 0) continue;
    const double rate = stage.operations / stage.seconds;
    add(results.stages, {{"stage", stage.name},
                         {"time", 1e6 * stage.seconds / atoms, "us/atom-step"},
                         {"share", 100 * stage.seconds / total, "%"},
                         {"rate", known_if(rate > 0, rate / 1e9), "GFLOP/s"},
                         {"of_peak", known_if(rate > 0 && peak > 0, 100 * rate / peak), "%"}});
  }
}

}  // namespace

Report bench(const Model& model, const BenchOptions& options, std::ostream& progress) {
  Configuration atoms = options.data.empty() ? generate(model, options)
                                             : within(options.data, [&] { return load(model, options); });
  set_typical_parameters(model, atoms);
  atoms.steps = options.single_points ? 0 : INT32_MAX;
  std::vector<int> types = atoms.types;
  std::sort(types.begin(), types.end());
  types.erase(std::unique(types.begin(), types.end()), types.end());
  Workload workload(as_elements(atoms, types), model.cutoff() + options.skin, options.per_atom);

  Results results;
  Value gpu;
  for (Precision precision : options.precisions) {
    progress << "Building tables in " << name(precision) << " precision" << std::endl;
    std::shared_ptr<const Potential> potential;
    const double compile_time = seconds_of([&] {
      potential = compile(model, types, precision, workload.usual_distances(static_cast<int>(types.size())));
    });
    for (Device device : {Device::cpu, options.device}) {
      OpenedEngine opened;
      const double load_time =
          compile_time + seconds_of([&] { opened = open_engine(potential, device, 0, options.cpu); });
      if (device != Device::cpu) gpu = opened.reason;
      if (opened.on_gpu || (device == Device::cpu && options.device != Device::gpu)) {
        progress << "Timing " << workload.atoms() << " atoms on " << opened.engine->description()
                 << std::endl;
        const double peak =
            opened.on_gpu ? 0 : options.cpu.threads * measure_peak(precision, options.cpu.instruction_set);
        measure(*opened.engine, workload, options.seconds, peak, load_time, results);
      }
      if (options.device == Device::cpu) break;
    }
  }
  const model::Vector& box = atoms.box;
  return {Field{"structure", options.data.empty() ? "random" : options.data},
          Field{"elements", type_names(model, types)},
          Field{"atoms", workload.atoms()},
          Field{"density", double(workload.atoms()) / (box[0] * box[1] * box[2]), "atoms/A^3"},
          Field{"listed_neighbors", workload.listed_neighbors(), "per atom"},
          Field{"gpu", gpu},
          results.runs,
          results.stages};
}

}  // namespace dptab::tools
