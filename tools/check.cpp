#include "tools/check.h"

#include <algorithm>
#include <cmath>

#include "model/compile.h"
#include "model/reference.h"
#include "model/usual_distances.h"
#include "tools/info.h"
#include "tools/samples.h"

namespace dptab::tools {
namespace {

using model::Differences;
using model::Model;

// Unlike std::max, this keeps a NaN.
void raise(double& largest, double value) {
  if (!std::isnan(largest) && !(value <= largest)) largest = value;
}

// The largest force and per-atom virial, and at least 1. An atom's energy may hold a large constant, which
// costs no accuracy, so the virial, a force times a distance, is the measure of energies too.
Differences sizes(const model::Evaluation& result) {
  Differences largest = {1, 1, 1};
  for (size_t atom = 0; atom < result.forces.size(); ++atom) {
    for (double component : result.forces[atom]) raise(largest.force, std::abs(component));
    for (double component : result.virials[atom]) raise(largest.virial, std::abs(component));
  }
  largest.energy = largest.virial;
  return largest;
}

Row describe(const Trial& trial, Engine& engine) {
  const Totals totals = evaluate(engine, trial.configuration).totals;
  const model::Vector& box = trial.configuration.box;
  const int64_t atoms = std::ssize(trial.configuration.types);
  double force = 0;
  for (const model::Vector& f : trial.expected.forces) raise(force, std::hypot(f[0], f[1], f[2]));
  return {{"name", trial.name},
          {"atoms", atoms},
          {"density", known_if(box[0] > 0, double(atoms) / (box[0] * box[1] * box[2])), "atoms/A^3"},
          {"closest_pair", totals.closest, "A"},
          {"atoms_over_sel", totals.crowded_atoms},
          {"largest_force", force, "eV/A"}};
}

Trial in_trajectory(Trial trial) {
  trial.name += " in a run";
  trial.configuration.steps = INT32_MAX;
  return trial;
}

// Clears `all_passed` if the engine fails.
Row judge(Engine& engine, const std::vector<Trial>& trials, double tolerance, bool& all_passed) {
  Differences worst;
  std::vector<std::string> failed;
  const auto attempt = [&](const Trial& trial) {
    const Differences errors = relative_errors(engine, trial);
    raise(worst.force, errors.force);
    raise(worst.energy, errors.energy);
    raise(worst.virial, errors.virial);
    if (!within_tolerance(errors, tolerance)) failed.push_back(trial.name);
  };
  for (const Trial& trial : trials) attempt(trial);
  // The engine tunes itself to the first trial, which the others do not resemble.
  evaluate(engine, in_trajectory(trials.front()).configuration);
  for (const Trial& trial : trials) attempt(in_trajectory(trial));
  all_passed = all_passed && failed.empty();
  return {{"engine", engine.description()},
          {"precision", name(engine.potential().precision())},
          {"force_error", worst.force, "relative"},
          {"energy_error", worst.energy, "relative"},
          {"virial_error", worst.virial, "relative"},
          {"tolerance", tolerance},
          {"failed_on", failed}};
}

// Every instruction set, the best one with threads too, and the GPU. `gpu` is told why there is one or none.
std::vector<std::unique_ptr<Engine>> open_engines(const std::shared_ptr<const Potential>& potential,
                                                  Device device, Value& gpu) {
  std::vector<std::unique_ptr<Engine>> engines;
  if (device != Device::gpu) {
    for (const std::string& set : instruction_sets()) engines.push_back(make_cpu_engine(potential, {1, set}));
    engines.push_back(make_cpu_engine(potential, {.threads = 2}));
  }
  if (device != Device::cpu) {
    OpenedEngine opened = open_engine(potential, device);
    gpu = opened.reason;
    if (opened.on_gpu) engines.push_back(std::move(opened.engine));
  }
  return engines;
}

}  // namespace

std::vector<Trial> make_trials(const Model& model, const std::vector<int>& types, int atoms, uint32_t seed) {
  const Mixture typical = typical_mixture(model, types);
  const double close = model.training_distance > 0 ? model.training_distance : 0.7 * typical.closest;
  struct Plan {
    const char* name;
    double density;
    double closest;
    bool periodic;
  };
  std::vector<Trial> trials;
  for (const Plan& plan : {Plan{"bulk", typical.density, typical.closest, true},
                           {"close", typical.density, close, true},
                           {"crowded", 2 * typical.density, 0.6 * close, true},
                           {"cluster", typical.density / 8, typical.closest, false}}) {
    const double closest = std::max(plan.closest, shortest_distance(model));
    const double density = std::min(plan.density, typical.density * std::pow(typical.closest / closest, 3));
    const int count = std::max<int>(atoms, std::ssize(typical.pattern));
    model::Configuration configuration = random_configuration(model, typical.pattern, count, density, closest,
                                                              uint64_t{seed} * 4 + trials.size());
    if (!plan.periodic) configuration.box = {};
    trials.push_back(
        {plan.name, as_elements(configuration, types), evaluate_reference(model, configuration)});
  }
  return trials;
}

Differences relative_errors(Engine& engine, const Trial& trial) {
  const model::Evaluation found = within(concat(engine.description(), ", ", trial.name, " configuration"),
                                         [&] { return evaluate(engine, trial.configuration); });
  const Totals& expected = trial.expected.totals;
  const auto atoms = double(found.energies.size());
  Differences errors = compare(found, trial.expected);
  raise(errors.energy, std::abs(found.totals.energy - expected.energy) / atoms);
  for (size_t pq = 0; pq < expected.virial.size(); ++pq) {
    raise(errors.virial, std::abs(found.totals.virial[pq] - expected.virial[pq]) / atoms);
  }
  const Differences size = sizes(trial.expected);
  return {errors.force / size.force, errors.energy / size.energy, errors.virial / size.virial};
}

double tolerance(const Model& model, Precision precision) {
  return precision == Precision::full && !model.single_precision ? 1e-6 : 1e-3;
}

bool within_tolerance(const Differences& errors, double tolerance) {
  return errors.force <= tolerance && errors.energy <= tolerance && errors.virial <= tolerance;
}

Verdict check(const Model& model, const CheckOptions& options, std::ostream& progress) {
  const std::vector<int> types = choose_types(model, options.elements);
  progress << "Running the reference evaluator" << std::endl;
  const std::vector<Trial> trials = make_trials(model, types, options.atoms, options.seed);
  Rows configurations = {"configurations"}, engines = {"engines"};

  const Matrix usual =
      model::usual_distances(model::Neighborhood(trials.front().configuration, model.cutoff()).atoms(),
                             static_cast<int>(types.size()));

  bool all_passed = true;
  Value gpu;
  for (Precision precision : options.precisions) {
    progress << "Checking the engines in " << name(precision) << " precision" << std::endl;
    for (const auto& engine : open_engines(compile(model, types, precision, usual), options.device, gpu)) {
      if (engines.rows.empty()) {
        for (const Trial& trial : trials) configurations.rows.push_back(describe(trial, *engine));
      }
      engines.rows.push_back(judge(*engine, trials, tolerance(model, precision), all_passed));
    }
  }
  return {
      {Field{"elements", type_names(model, types)}, Field{"unchecked_types", model.types - std::ssize(types)},
       Field{"gpu", gpu}, configurations, engines, notes(model), Field{"passed", all_passed}},
      all_passed};
}

}  // namespace dptab::tools
