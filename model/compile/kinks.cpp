#include "model/compile/kinks.h"

#include <algorithm>

#include "model/evaluate.h"

namespace dptab::model {
namespace {

constexpr int kMostKinks = 1 << 14;

std::vector<double> turning_points(const Activation& activation) {
  switch (activation.kind) {
    case ActivationKind::relu:
      return {0};
    case ActivationKind::relu6:
      return {0, 6};
    case ActivationKind::silut:
      return {activation.threshold};
    default:
      return {};
  }
}

struct Crossing {
  int64_t unit;
  double level;
  double below;  // an x at which the unit's sum is below the level
  double above;
};

// `sums` gives the weighted sums of one layer.
std::vector<double> crossings(const Embedding& sums, std::span<const double> context,
                              const std::vector<double>& grid, const std::vector<double>& levels) {
  std::vector<Crossing> found;
  const Matrix on_grid = evaluate(sums, context, grid).values;
  for (const double level : levels) {
    for (int64_t point = 1; point < on_grid.rows; ++point) {
      for (int64_t unit = 0; unit < on_grid.columns; ++unit) {
        const bool was_below = on_grid(point - 1, unit) < level;
        if (was_below == (on_grid(point, unit) < level)) continue;
        found.push_back({unit, level, grid[point - was_below], grid[point - !was_below]});
      }
    }
  }
  require(found.size() + grid.size() <= kMostKinks, "its embedding net has more than ", kMostKinks, " kinks");
  std::vector<double> x(found.size());
  for (int halving = 0; halving < 52; ++halving) {
    for (size_t index = 0; index < x.size(); ++index)
      x[index] = (found[index].below + found[index].above) / 2;
    const Matrix there = evaluate(sums, context, x).values;
    for (int64_t index = 0; index < there.rows; ++index) {
      Crossing& crossing = found[index];
      (there(index, crossing.unit) < crossing.level ? crossing.below : crossing.above) = x[index];
    }
  }
  return x;
}

}  // namespace

std::vector<double> find_kinks(const Network& net, std::span<const double> context,
                               std::vector<double> grid) {
  std::vector<double> kinks;
  for (auto layer = net.begin(); layer != net.end(); ++layer) {
    const std::vector<double> levels = turning_points(layer->activation);
    if (levels.empty()) continue;
    Embedding sums{{net.begin(), layer}, {}};
    sums.net.push_back({layer->weights, layer->bias, std::vector<double>(layer->gain.size(), 1), {}, false});
    const std::vector<double> found = crossings(sums, context, grid, levels);
    kinks.insert(kinks.end(), found.begin(), found.end());
    // With these in the grid, the next layer of a relu net is linear between grid points, and none is missed.
    grid.insert(grid.end(), found.begin(), found.end());
    std::sort(grid.begin(), grid.end());
  }
  return kinks;
}

}  // namespace dptab::model
