#include "kernels/gpu/results.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dptab::gpu {
namespace {

constexpr int64_t kReportValues = sizeof(Report) / sizeof(double);

Totals totals_of(const Report& report, double energy_unit) {
  Totals totals;
  for (const Report::Bank& bank : report.banks) {
    totals.energy += bank.energy * energy_unit;
    for (int k = 0; k < 9; ++k) totals.virial[k] += bank.virial[k] * energy_unit;
    totals.crowded_atoms += static_cast<int64_t>(bank.crowded_atoms);
    totals.dropped_neighbors += static_cast<int64_t>(bank.dropped_neighbors);
    totals.close_neighbors += static_cast<int64_t>(bank.close_neighbors);
    if (bank.closest != 0) totals.closest = std::min(totals.closest, std::bit_cast<double>(~bank.closest));
  }
  return totals;
}

void add_virials(const Outputs& outputs, int64_t atom, const double* virial, double unit) {
  if (!outputs.virials.empty()) {
    for (int k = 0; k < 9; ++k) outputs.virials[atom][k] += virial[k] * unit;
  }
  if (!outputs.symmetric_virials.empty()) {
    for (int k = 0; k < 6; ++k)
      outputs.symmetric_virials[atom][k] += (virial[k] + virial[k < 3 ? k : k + 3]) / 2 * unit;
  }
}

}  // namespace

void ResultBuffers::start(const Atoms& atoms, const Outputs& outputs, int64_t rows) {
  const Size count = atoms.types.size();
  forces_ = (count * 3).get();
  energies_ = outputs.energies.empty() ? 0 : atoms.local;
  virials_ = outputs.virials.empty() && outputs.symmetric_virials.empty() ? 0 : (count * 9).get();
  values_.resize(Size(kReportValues) + forces_ + energies_ + virials_);
  deferred_.reserve(rows);
  gpu_.zero(values_.device(), values_.size());
}

Results ResultBuffers::laid_out(double* values) const {
  double* forces = values + kReportValues;
  return {reinterpret_cast<Report*>(values), forces, energies_ > 0 ? forces + forces_ : nullptr,
          virials_ > 0 ? forces + forces_ + energies_ : nullptr, deferred_.data()};
}

const Report& ResultBuffers::fetch(const Atoms& atoms) {
  values_.download();
  gpu_.wait();
  const Report& report = *laid_out(values_.host().data()).report;
  for (int kind = 0; kind < std::ssize(report.faults); ++kind) {
    if (report.faults[kind] == 0) continue;
    const Counter atoms_at_fault = ~report.faults[kind];
    throw_fault({Fault::Kind(kind), int64_t(atoms_at_fault >> 32), int64_t(atoms_at_fault & UINT32_MAX)},
                atoms);
  }
  return report;
}

std::vector<int> ResultBuffers::take_deferred() {
  std::vector<int> centers(laid_out(values_.host().data()).report->deferred);
  gpu_.copy(centers.data(), deferred_.data(), centers.size());
  gpu_.zero(&on_device().report->deferred, 1);
  gpu_.wait();
  return centers;
}

Totals ResultBuffers::add_to(const Outputs& outputs, const Atoms& atoms, Units units) const {
  const Results results = laid_out(values_.host().data());
  const std::span<double> forces = outputs.forces.values();
  const double force_unit = units.energy / units.length;
  double zero = 0;  // unless a force is not finite
#pragma omp simd reduction(+ : zero)
  for (int64_t i = 0; i < forces_; ++i) {
    zero += 0 * results.forces[i];
    forces[i] += results.forces[i] * force_unit;
  }
  for (int64_t i = 0; zero != 0 && i < forces_; ++i) {
    if (!std::isfinite(results.forces[i])) throw_fault({Fault::energy, i / 3}, atoms);
  }
  for (int64_t atom = 0; atom < energies_; ++atom)
    outputs.energies[atom] += results.energies[atom] * units.energy;
  for (int64_t atom = 0; atom < virials_ / 9; ++atom)
    add_virials(outputs, atom, results.virials + atom * 9, units.energy);
  return totals_of(*results.report, units.energy);
}

}  // namespace dptab::gpu
