#include "kernels/cpu/tuning.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <type_traits>
#include <utility>

namespace dptab::cpu {
namespace {

// The most that one change, to the tables or to a layer, may move a result of the sample, in eV/A or eV. In
// mixed precision any change moves the rounding too.
template <class T>
constexpr double kAllowed = std::is_same_v<T, double> ? 1.5e-8 : 1e-5;
// The most that a layer's idle units together may add to a force, by their bound.
template <class T>
constexpr double kAllowedIdle = std::is_same_v<T, double> ? 1e-8 : 1e-6;
// How far a layer's inputs move along a unit's weights when an atom moves by an angstrom.
constexpr double kInputsPerAngstrom = 1;
// Later atoms stray farther than the sample.
constexpr double kMargin = 1.5;
// With fewer idle units, placing the others takes longer than running all.
constexpr double kWorthwhileIdle = 0.15;
// Shorter sums in float32 have half the rounding error, and take a tenth longer.
constexpr int64_t kShortSlice = 64;

using NetPlan = std::vector<LayerPlan>;

// The net at one atom.
struct Typical {
  std::vector<std::vector<double>> sums;        // by layer
  std::vector<std::vector<double>> by_outputs;  // by layer: the energy's gradient
  NetPlan plan;                                 // with the usual values alone
};

Typical typical(const Part& part, std::vector<double> values) {
  Typical result;
  for (const Layer& layer : part.hidden) {
    const std::vector<double>& sums = result.sums.emplace_back(weighted_sums(layer, values));
    std::vector<double> outputs(sums.size());
    for (size_t unit = 0; unit < sums.size(); ++unit)
      outputs[unit] =
          unit_output(layer, unit, sums[unit]).value + (layer.skip ? values[unit % values.size()] : 0);
    result.plan.push_back({.usual_inputs = std::exchange(values, std::move(outputs))});
  }
  result.by_outputs.resize(part.hidden.size());
  std::vector<double> gradient = part.output;
  for (size_t index = part.hidden.size(); index-- > 0;) {
    const Layer& layer = part.hidden[index];
    std::vector<double>& by_sums = result.plan[index].usual_by_sums;
    std::vector<double> by_inputs(layer.weights.rows);
    for (size_t unit = 0; unit < gradient.size(); ++unit) {
      by_sums.push_back(gradient[unit] * unit_output(layer, unit, result.sums[index][unit]).slope);
      if (layer.skip) by_inputs[unit % by_inputs.size()] += gradient[unit];
    }
    for (int64_t input = 0; input < layer.weights.rows; ++input)
      by_inputs[input] += dot(by_sums, layer.weights[input]);
    result.by_outputs[index] = std::exchange(gradient, std::move(by_inputs));
  }
  return result;
}

// Of a unit whose weighted sum stays within `reach` of `sum`.
double steepest_slope(const Layer& layer, size_t unit, double sum, double reach) {
  double slope = std::abs(unit_output(layer, unit, std::clamp(0.0, sum - reach, sum + reach)).slope);
  for (int step = -4; step <= 4; ++step)
    slope = std::max(slope, std::abs(unit_output(layer, unit, sum + reach * step / 4).slope));
  return slope;
}

// The units that no input within `radius` of the usual one can wake.
std::vector<int> idle_units(const Layer& layer, const std::vector<double>& sums,
                            const std::vector<double>& by_outputs, double radius, double allowed) {
  const Matrix& weights = layer.weights;
  if (!layer.skip || weights.rows != weights.columns) return {};
  const double usual_pull = std::sqrt(dot(by_outputs, by_outputs) / static_cast<double>(sums.size()));
  std::vector<std::pair<double, int>> forces;
  for (int unit = 0; unit < weights.columns; ++unit) {
    double length = 0;
    for (int64_t input = 0; input < weights.rows; ++input)
      length += weights(input, unit) * weights(input, unit);
    length = std::sqrt(length);
    forces.emplace_back(std::max(std::abs(by_outputs[unit]), usual_pull) * length * kInputsPerAngstrom *
                            steepest_slope(layer, unit, sums[unit], length * radius),
                        unit);
  }
  std::sort(forces.begin(), forces.end());
  std::vector<int> idle;
  double squares = 0;
  for (const auto& [force, unit] : forces) {
    if ((squares += force * force) > allowed * allowed) break;
    idle.push_back(unit);
  }
  if (static_cast<double>(idle.size()) < kWorthwhileIdle * static_cast<double>(sums.size())) return {};
  std::sort(idle.begin(), idle.end());
  return idle;
}

// The features, those first whose rounding would matter most. A run's come in their order.
std::vector<int> ranked_features(const Part& part, const InputStatistics& inputs) {
  std::vector<double> weights(part.features);
  for (const Term& term : part.terms) {
    for (const Run& run : term.runs) {
      double later = 0;
      for (int input = run.input + run.count - 1; input >= run.input; --input) {
        const std::span<const double> row = part.hidden.front().weights[input];
        weights[input] = later = std::max(later, inputs.largest[input] * std::sqrt(dot(row, row)));
      }
    }
  }
  std::vector<int> order(part.features);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return weights[a] > weights[b]; });
  return order;
}

// Tries each change to one part alone.
template <class T>
class Tuner {
 public:
  Tuner(const Recipe& recipe, size_t index, const Tile& tile, const Attempt<T>& attempt, const Trial& plain)
      : part_(recipe.parts[index]),
        index_(index),
        tile_(tile),
        attempt_(attempt),
        plain_(plain),
        tried_(recipe.parts.size()) {}

  std::vector<PackedTerm<T>> terms() {
    int channels = 0;
    for (const Term& term : part_.terms) channels = std::max(channels, term.channels);
    std::vector<PackedTerm<T>>& terms = tried_[index_].terms;
    for (int64_t vectors = 1; kHasCoarse && vectors * tile_.float_lanes < channels;
         vectors += 1 + vectors / 4) {
      terms = pack_terms<T>(part_, vectors, tile_);
      if (agrees()) return std::exchange(terms, {});
    }
    terms.clear();
    return {};
  }

  PackedNet<T> net() {
    const Typical atom = typical(part_, plain_.inputs[index_].means);
    NetPlan plan = atom.plan;
    PackedNet<T>& watched = tried_[index_].net;
    for (size_t layer = 0; layer < plan.size(); ++layer)
      watched.push_back(pack_layer<T>(part_, layer, plan[layer], tile_));
    const std::vector<Spread> spreads = attempt_(tried_).spreads[index_];

    PackedNet<T> tuned{first_layer(plan.front())};
    bool gains = tuned.front().coarse_forward.depth > 0;
    for (size_t layer = 1; layer < plan.size(); ++layer) {
      plan[layer].radius = kMargin * spreads[layer].distance;
      plan[layer].idle = idle_units(part_.hidden[layer], atom.sums[layer], atom.by_outputs[layer],
                                    plan[layer].radius, kAllowedIdle<T>);
      tuned.push_back(later_layer(layer, plan[layer]));
      gains |= tuned.back().coarse_forward.depth > 0 || !tuned.back().idle_outputs.empty();
    }
    return gains ? std::move(tuned) : PackedNet<T>{};
  }

 private:
  static constexpr bool kHasCoarse = std::is_same_v<T, double>;

  bool agrees() const {
    const std::vector<double> found = attempt_(tried_).results;
    return std::equal(found.begin(), found.end(), plain_.results.begin(), plain_.results.end(),
                      [](double a, double b) { return std::abs(a - b) <= kAllowed<T>; });
  }

  std::optional<PackedLayer<T>> if_agreeing(size_t layer, const LayerPlan& plan) {
    PackedLayer<T> packed = pack_layer<T>(part_, layer, plan, tile_);
    std::swap(packed, tried_[index_].net[layer]);
    const bool good = agrees();
    std::swap(packed, tried_[index_].net[layer]);
    return good ? std::optional(std::move(packed)) : std::nullopt;
  }

  // Bisects for the fewest fine features, in whole tiles.
  PackedLayer<T> first_layer(LayerPlan plan) {
    PackedLayer<T> best = tried_[index_].net.front();
    const std::vector<int> order = ranked_features(part_, plain_.inputs[index_]);
    const int64_t step = tile_.vectors * tile_.double_lanes;
    for (int64_t low = 0, high = part_.features;
         kHasCoarse && high - low > std::max(step, std::ssize(order) / 20);) {
      const int64_t fine = Size(low + (high - low) / 3).rounded_up_to(step).get();
      plan.coarse.assign(order.begin() + fine, order.end());
      std::sort(plan.coarse.begin(), plan.coarse.end());
      std::optional<PackedLayer<T>> packed = if_agreeing(0, plan);
      (packed ? high : low) = fine;
      if (packed) best = std::move(*packed);
    }
    return best;
  }

  PackedLayer<T> later_layer(size_t layer, LayerPlan plan) {
    plan.coarse.resize(kHasCoarse ? plan.usual_inputs.size() : 0);
    std::iota(plan.coarse.begin(), plan.coarse.end(), 0);
    for (const int64_t slice : {plan.slice, kShortSlice}) {
      plan.slice = slice;
      if (auto packed = kHasCoarse ? if_agreeing(layer, plan) : std::nullopt) return std::move(*packed);
    }
    plan.coarse.clear();
    if (auto packed = plan.idle.empty() ? std::nullopt : if_agreeing(layer, plan)) return std::move(*packed);
    plan.idle.clear();
    return pack_layer<T>(part_, layer, plan, tile_);
  }

  const Part& part_;
  size_t index_;
  const Tile& tile_;
  const Attempt<T>& attempt_;
  const Trial& plain_;
  PackedRecipe<T> tried_;
};

}  // namespace

template <class T>
PackedRecipe<T> tune(const Recipe& recipe, bool is_reduced, const Tile& tile, const Attempt<T>& attempt) {
  const Trial plain = attempt({});
  PackedRecipe<T> tuned(plain.inputs.size());
  for (size_t index = 0; index < tuned.size(); ++index) {
    const Part& part = recipe.parts[index];
    // It takes a second layer to see whether an atom is usual.
    if (part.terms.empty() || part.hidden.size() < 2) continue;
    Tuner<T> tuner(recipe, index, tile, attempt, plain);
    if (is_reduced) tuned[index].terms = tuner.terms();
    tuned[index].net = tuner.net();
  }
  return tuned;
}

template PackedRecipe<float> tune(const Recipe&, bool, const Tile&, const Attempt<float>&);
template PackedRecipe<double> tune(const Recipe&, bool, const Tile&, const Attempt<double>&);

}  // namespace dptab::cpu
