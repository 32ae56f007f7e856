#include "kernels/cpu/idle_units.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dptab::cpu {
namespace {

// With fewer idle units, placing the others takes longer than running all.
constexpr double kWorthwhileShare = 0.15;

// Of a unit whose weighted sum stays within `reach` of `sum`.
double steepest_slope(const Layer& layer, size_t unit, double sum, double reach) {
  double slope = std::abs(unit_output(layer, unit, std::clamp(0.0, sum - reach, sum + reach)).slope);
  for (int step = -4; step <= 4; ++step)
    slope = std::max(slope, std::abs(unit_output(layer, unit, sum + reach * step / 4).slope));
  return slope;
}

}  // namespace

std::vector<int> idle_units(const Layer& layer, std::span<const double> usual_inputs, double radius,
                            std::span<const double> by_outputs, double allowed) {
  const Matrix& weights = layer.weights;
  if (!layer.skip || weights.rows != weights.columns) return {};
  const std::vector<double> sums = weighted_sums(layer, usual_inputs);
  const std::vector<double> lengths = column_lengths(weights);
  std::vector<std::pair<double, int>> forces;
  forces.reserve(sums.size());
  // Inputs move by about 1 along a unit's weights when an atom moves by an angstrom.
  for (int unit = 0; unit < weights.columns; ++unit)
    forces.emplace_back(
        by_outputs[unit] * lengths[unit] * steepest_slope(layer, unit, sums[unit], lengths[unit] * radius),
        unit);
  std::ranges::sort(forces);
  std::vector<int> idle;
  double squares = 0;
  for (const auto& [force, unit] : forces) {
    squares += force * force;
    if (squares > allowed * allowed) break;
    idle.push_back(unit);
  }
  if (static_cast<double>(idle.size()) < kWorthwhileShare * static_cast<double>(sums.size())) return {};
  std::ranges::sort(idle);
  return idle;
}

}  // namespace dptab::cpu
