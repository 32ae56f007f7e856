#include "plugin/style/deviation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "force.h"
#include "plugin/style/messages.h"
#include "universe.h"
#include "update.h"

namespace dptab::style {
namespace {

constexpr size_t kComponents = std::tuple_size_v<Virial>;

template <class T>
size_t hash_of(std::span<const T> values) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

// A fix may move atoms or change types after the last evaluation, or put them back after a trial.
size_t hash_of(const Atoms& atoms) { return hash_of(atoms.positions.values()) ^ hash_of(atoms.types); }

double relative(double deviation, double mean, std::optional<double> level) {
  return level && deviation > 0 ? deviation / (std::abs(mean) + *level) : deviation;
}

// Up to the order of summation and the digits in the file.
bool same_summary(const DeviationRow& a, const DeviationRow& b) {
  constexpr int kLargestVirial = 0, kMeanForce = 5;
  const auto same = [&](int column) {
    return std::abs(a.summary[column] - b.summary[column]) <= 1e-4 * a.summary[column];
  };
  return same(kLargestVirial) && same(kMeanForce);
}

}  // namespace

Deviation::Deviation(LAMMPS_NS::LAMMPS* lmp, const DeviationSettings& settings)
    : lmp_(lmp), ranks_(lmp->world), settings_(settings), file_(settings.file, settings.atomic) {}

bool Deviation::is_due() const { return lmp_->update->ntimestep % settings_.period == 0; }

Totals Deviation::compute_first(const Member& first, const Frame& frame, const Outputs& outputs) {
  Outputs own = outputs;
  own.forces = cleared_forces(frame.atoms);
  const Totals totals = first.compute(frame, own);
  const std::span<double> forces = outputs.forces.values();
  for (size_t index = 0; index < forces.size(); ++index) forces[index] += forces_[index];
  virials_.assign(totals.virial.begin(), totals.virial.end());
  kept_frame_ = hash_of(frame.atoms);
  return totals;
}

void Deviation::observe(Moment moment, const Ensemble& ensemble, const Frame& frame) {
  const int64_t step = lmp_->update->ntimestep;
  if (!is_open_) open();
  if (moment != Moment::trial || step != row_.step) flush();

  // A run starts at the step where the last one ended. Only `run 0` on changed atoms has news then.
  const bool is_single_point = moment == Moment::setup && lmp_->update->nsteps == 0;
  if (is_due() && (step != written_.step || is_single_point)) {
    on_this_rank(lmp_, [&] { measure(ensemble, frame); });
    row_.step = step;
    row_is_pending_ = true;
    if (moment != Moment::trial) flush();
  }
  kept_frame_.reset();
}

void Deviation::finish_run() {
  flush();
  file_.close();
  is_open_ = false;
}

void Deviation::open() {
  if (!was_opened_) {
    const bool resumes = StepFix::of(lmp_).has_written(file_.path()) || lmp_->restart_ver >= 0;
    ranks_.on_root([&] {
      if (resumes) written_ = file_.resume().value_or(written_);
    });
    written_.step = ranks_.broadcast(written_.step);
  }
  const bool has_rivals = lmp_->universe->nworlds > 1 || lmp_->force->pair_match("^hybrid", 0) != nullptr;
  ranks_.on_root([&] { file_.open(has_rivals); });
  was_opened_ = is_open_ = true;
}

void Deviation::flush() {
  if (!std::exchange(row_is_pending_, false)) return;
  ranks_.on_root([&] {
    if (row_.step != written_.step || !same_summary(row_, written_)) file_.write(row_);
  });
  written_.step = row_.step;
  written_.summary = row_.summary;
}

View<double> Deviation::cleared_forces(const Atoms& atoms) {
  kept_frame_.reset();
  forces_.assign(atoms.positions.values().size(), 0);
  return {forces_, atoms.positions.rows(), 3};
}

void Deviation::measure(const Ensemble& ensemble, const Frame& frame) {
  const Atoms& atoms = frame.atoms;
  const bool has_first = kept_frame_ == hash_of(atoms);
  virials_.resize(ensemble.size() * kComponents);
  means_.assign(3 * atoms.local, 0);
  spreads_.assign(atoms.local, 0);
  StepFix& fix = StepFix::of(lmp_);
  // All members but the first see only the steps that are due.
  Frame rare = frame;
  if (atoms.steps > 0) set_trajectory(lmp_, settings_.period, rare.atoms);
  for (int member = 0; member < std::ssize(ensemble); ++member) {
    if (member > 0 || !has_first) {
      const Virial virial = ensemble[member].compute(rare, {cleared_forces(atoms)}).virial;
      std::copy(virial.begin(), virial.end(), &virials_[member * kComponents]);
    }
    const View<double> forces(forces_, atoms.positions.rows(), 3);
    fix.sum_ghosts(forces);
    accumulate_forces(forces, atoms.local, member);
  }
  summarize_virials(summarize_forces(atoms, static_cast<double>(ensemble.size())));
  if (settings_.atomic) gather_atoms(atoms);
}

// Welford's update, so that memory does not grow with the ensemble.
void Deviation::accumulate_forces(View<double> forces, int64_t local, int earlier_members) {
  const double weight = 1.0 / (earlier_members + 1);
  for (int64_t atom = 0; atom < local; ++atom) {
    for (int axis = 0; axis < 3; ++axis) {
      double& mean = means_[3 * atom + axis];
      const double gap = forces[atom][axis] - mean;
      mean += weight * gap;
      spreads_[atom] += gap * gap * (1 - weight);
    }
  }
}

// Returns the number of the model's atoms on all ranks. Those of NULL types count for nothing.
double Deviation::summarize_forces(const Atoms& atoms, double members) {
  std::array<double, 2> sum_and_count{};
  std::array<double, 2> extremes{0,
                                 -std::numeric_limits<double>::infinity()};  // the largest, minus the least
  for (int64_t atom = 0; atom < atoms.local; ++atom) {
    if (atoms.element_of_type[atoms.types[atom] - atoms.first_type] < 0) continue;
    const double* mean = &means_[3 * atom];
    const double size = settings_.force_level ? std::hypot(mean[0], mean[1], mean[2]) : 0;
    const double deviation = relative(std::sqrt(spreads_[atom] / members), size, settings_.force_level);
    spreads_[atom] = deviation;
    sum_and_count = {sum_and_count[0] + deviation, sum_and_count[1] + 1};
    extremes = {std::max(extremes[0], deviation), std::max(extremes[1], -deviation)};
  }
  ranks_.reduce(std::array(sum_and_count), sum_and_count, MPI_SUM);
  ranks_.reduce(std::array(extremes), extremes, MPI_MAX);
  const double count = std::max(sum_and_count[1], 1.0);
  row_.summary[3] = extremes[0];
  row_.summary[4] = std::min(-extremes[1], extremes[0]);
  row_.summary[5] = sum_and_count[0] / count;
  return count;
}

void Deviation::summarize_virials(double atoms) {
  summed_virials_.resize(virials_.size());
  ranks_.reduce(virials_, summed_virials_, MPI_SUM);
  const View<double> virials(summed_virials_, virials_.size() / kComponents, kComponents);
  const auto members = static_cast<double>(virials.rows());
  Virial deviations{};
  double squares = 0;
  for (size_t component = 0; component < kComponents; ++component) {
    double mean = 0;
    double variance = 0;
    for (int64_t member = 0; member < virials.rows(); ++member) mean += virials[member][component] / members;
    for (int64_t member = 0; member < virials.rows(); ++member) {
      variance += std::pow(virials[member][component] - mean, 2) / members;
    }
    deviations[component] = relative(std::sqrt(variance) / atoms, mean / atoms, settings_.virial_level);
    squares += std::pow(deviations[component], 2);
  }
  row_.summary[0] = *std::max_element(deviations.begin(), deviations.end());
  row_.summary[1] = *std::min_element(deviations.begin(), deviations.end());
  row_.summary[2] = std::sqrt(squares / kComponents);
}

void Deviation::gather_atoms(const Atoms& atoms) {
  atom_values_.clear();
  for (int64_t atom = 0; atom < atoms.local; ++atom) atom_values_.push_back({atoms.id(atom), spreads_[atom]});
  ranks_.gather(atom_values_);
  if (!ranks_.root()) return;
  std::sort(atom_values_.begin(), atom_values_.end(), [](auto a, auto b) { return a.id < b.id; });
  row_.atoms.clear();
  for (const AtomValue& atom : atom_values_) row_.atoms.push_back(atom.value);
}

}  // namespace dptab::style
