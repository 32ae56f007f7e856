#include "model/compile/reduce.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/algebra.h"
#include "model/compile/closest.h"
#include "model/compile/probes.h"
#include "model/compile/recipe.h"
#include "model/compile/refit.h"
#include "model/compile/rotate.h"

namespace dptab::model {
namespace {

// The largest error that the probes may show, in eV/A.
constexpr double kFullError = 5e-8;
constexpr double kMixedError = 5e-6;
constexpr double kWorthwhileCost = 0.98;
// The share of that which dropped features may take. Coarser tables get the rest.
constexpr double kShareOfFeatures = 0.75;
constexpr int kMostTries = 6;

// All features that a rotated term could give. Within an axis q, feature i is that of channel q + i.
struct Candidates {
  Term term;
  std::vector<Matrix> weights;                  // by axis: [feature][unit of the first layer]
  std::vector<std::vector<double>> importance;  // by axis: the largest of this and the later features

  int count_above(size_t axis, double level) const {
    return static_cast<int>(
        std::count_if(importance[axis].begin(), importance[axis].end(), [&](double x) { return x > level; }));
  }
};

Matrix corner(const Matrix& matrix, int64_t rows, int64_t columns) {
  return block(matrix, 0, rows, 0, columns);
}

// By new axis: [new channel][unit].
std::vector<Matrix> rotate_weights(const Term& term, const Matrix& weights, const Rotation& rotation) {
  const int64_t units = weights.columns;
  Matrix by_axis = Matrix::zeros(term.runs.size(), Size(term.channels) * units);
  for (const Run& run : term.runs)
    std::copy_n(weights[run.input].begin(), run.count * units, &by_axis(run.axis, run.first * units));
  if (term.kind == TermKind::moments)
    by_axis = product(corner(rotation.back, rotation.axes, by_axis.rows), by_axis);
  std::vector<Matrix> rotated;
  rotated.reserve(by_axis.rows);
  for (int64_t q = 0; q < by_axis.rows; ++q) {
    rotated.push_back(product(rotation.back, {term.channels, units, {by_axis[q].begin(), by_axis[q].end()}}));
  }
  return rotated;
}

Candidates candidates_of(const Term& term, const Matrix& weights, const Target& target, const Probes& probes,
                         double floor) {
  Rotation rotation = rotate(term, target.closest, probes.sums(term), floor);
  std::vector<Matrix> rotated = rotate_weights(term, weights, rotation);
  Candidates result{std::move(rotation.term)};
  // How a sum over pairs of neighbours compares with one of its members.
  const double crowd = term.kind == TermKind::angular ? std::sqrt(term.selection.capacity() + 1.0) : 1;
  for (int q = 0; q < std::ssize(rotated); ++q) {
    Matrix& own = result.weights.emplace_back(Matrix::zeros(result.term.channels - q, weights.columns));
    std::vector<double>& importance = result.importance.emplace_back(own.rows);
    double later = 0;
    for (int p = result.term.channels - 1; p >= q; --p) {
      const bool has_twin = p > q && p < std::ssize(rotated);
      for (int unit = 0; unit < own.columns; ++unit)
        own(p - q, unit) = rotated[q](p, unit) + (has_twin ? rotated[p](q, unit) : 0);
      const double length =
          std::sqrt(std::inner_product(own[p - q].begin(), own[p - q].end(), own[p - q].begin(), 0.0));
      const double size = term.kind == TermKind::moments ? std::hypot(rotation.sums[p] * rotation.slopes[q],
                                                                      rotation.sums[q] * rotation.slopes[p])
                                                         : crowd * rotation.slopes[p];
      importance[p - q] = later = std::max(later, length * size);
    }
  }
  return result;
}

// Drops the channels that no run reads.
Term trimmed(const Term& term, std::vector<Run> runs) {
  Term result = term;
  result.channels = 0;
  for (const Run& run : runs) result.channels = std::max(result.channels, run.first + run.count);
  result.runs = std::move(runs);
  for (Table& table : result.tables)
    table.coefficients = corner(table.coefficients, table.coefficients.rows, result.channels);
  result.base = corner(term.base, term.base.rows, result.channels);
  result.offsets = corner(term.offsets, term.offsets.rows, result.channels);
  return result;
}

// Keeps the features whose importance is above `cut`, and in each term at least one.
Part pruned(const Part& full, const std::vector<Candidates>& terms, double cut) {
  const Layer& first = full.hidden.front();
  Part part{.hidden = {{{0, first.weights.columns, {}}, first.bias, first.gain, first.activation, false}},
            .output = full.output};
  part.hidden.insert(part.hidden.end(), full.hidden.begin() + 1, full.hidden.end());
  Matrix& weights = part.hidden.front().weights;
  for (const Candidates& term : terms) {
    std::vector<Run> runs;
    for (int axis = 0; axis < std::ssize(term.weights); ++axis) {
      const int count = std::max<int>(term.count_above(axis, cut), axis == 0);
      if (count == 0) continue;
      runs.push_back({axis, axis, count, part.features});
      append_rows(weights, term.weights[axis], 0, count);
      part.features += count;
    }
    part.terms.push_back(trimmed(term.term, std::move(runs)));
  }
  append_rows(weights, first.weights, full.features, first.weights.rows - full.features);
  return part;
}

// By channel: the largest importance of a feature that has it as a factor, in units of `level`.
std::vector<double> channel_weights(const Candidates& candidates, int channels, double level) {
  std::vector<double> weights(channels, 1e-6);
  for (int axis = 0; axis < std::min<int>(channels, std::ssize(candidates.importance)); ++axis) {
    for (int channel = axis; channel < channels; ++channel)
      weights[channel] = std::max(weights[channel], candidates.importance[axis][channel - axis] / level);
  }
  return weights;
}

// About the multiply-adds of one atom's forward pass.
double cost(const Recipe& recipe) {
  constexpr double kNeighborWork = 30'000;  // the filter, the powers and the forces
  double total = kNeighborWork;
  for (const Part& part : recipe.parts) {
    for (const Layer& layer : part.hidden) total += static_cast<double>(layer.weights.values.size());
    for (const Term& term : part.terms) {
      // An atom touches about half the rows, but no more than it has neighbours.
      double rows = 0;
      for (const Table& table : term.tables) rows += table.rows() / 2.0;
      total += std::min<double>(rows, term.selection.capacity()) * term.powers * term.sums() * term.channels;
    }
  }
  return total;
}

// Looks for the highest level, up to `highest`, at which the recipe that `make` gives is within `allowed`.
template <class Make>
std::optional<Recipe> loosest(const Probes& probes, double allowed, double level, double highest, Make make) {
  std::optional<Recipe> best;
  double passed = 0;
  double failed = INFINITY;
  for (int tries = 0; tries < kMostTries; ++tries) {
    Recipe recipe = make(level);
    const double error = probes.error(recipe);

    (error <= allowed ? passed : failed) = level;
    if (error <= allowed && (!best || cost(recipe) <= cost(*best))) best = std::move(recipe);
    if (passed >= highest || failed < 2.5 * passed) break;
    // The error is about proportional to the level.
    level = !best                ? level * std::clamp(0.7 * allowed / error, 1e-2, 0.25)
            : std::isinf(failed) ? std::min(highest, 4 * level)
                                 : std::sqrt(passed * failed);
  }
  return best;
}

// The recipe with as few channels, features and rows as `allowed` lets it have.
std::optional<Recipe> reduced(const Recipe& plain, const Target& target, const Probes& probes,
                              double allowed) {
  std::vector<std::vector<Candidates>> candidates;
  for (const Part& part : plain.parts) {
    candidates.emplace_back();
    for (const Term& term : part.terms) {
      candidates.back().push_back(
          candidates_of(term, part.hidden.front().weights, target, probes, allowed / 1e4));
      if (candidates.back().back().weights.empty()) return std::nullopt;
    }
  }
  // Probes that would allow higher levels than these have saturated the net.
  const double highest_cut = allowed / 25;
  const std::optional<Recipe> few =
      loosest(probes, kShareOfFeatures * allowed, highest_cut / 4, highest_cut, [&](double cut) {
        Recipe recipe{plain.closest, {}, plain.bias};
        for (size_t index = 0; index < plain.parts.size(); ++index)
          recipe.parts.push_back(pruned(plain.parts[index], candidates[index], cut));
        return recipe;
      });
  if (!few) return std::nullopt;
  std::optional<Recipe> coarse = loosest(probes, allowed, allowed, 64 * allowed, [&](double level) {
    Recipe recipe = *few;
    for (size_t part = 0; part < recipe.parts.size(); ++part) {
      for (size_t index = 0; Term & term : recipe.parts[part].terms)
        refit(term, channel_weights(candidates[part][index++], term.channels, level), target.closest);
    }
    return recipe;
  });
  return coarse ? coarse : few;
}

}  // namespace

void add_reduced_recipes(const Model& model, Target target, const Matrix& usual, Element& element) {
  if (element.recipes.back().parts.empty()) return;
  const double allowed = target.precision == Precision::full ? kFullError : kMixedError;
  for (std::vector<double>& closest : recipe_ranges(model, target.center, target.types, usual)) {
    target.closest = std::move(closest);
    const Probes probes(model, target, element.recipes.back());
    std::optional<Recipe> best =
        reduced(compile_recipe(model, target, element.table_error), target, probes, allowed);
    if (best && cost(*best) <= kWorthwhileCost * cost(element.recipes.front()))
      element.recipes.insert(element.recipes.begin(), std::move(*best));
  }
}

}  // namespace dptab::model
