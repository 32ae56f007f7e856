#include "model/compile/reduce.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/algebra.h"
#include "model/compile/closest.h"
#include "model/compile/probes.h"
#include "model/compile/recipe.h"
#include "model/compile/rotate.h"

namespace dptab::model {
namespace {

// The largest error that the probes may show, in eV/A.
constexpr double kFullError = 5e-8;
constexpr double kMixedError = 5e-6;
constexpr double kWorthwhileCost = 0.92;
// Rounding the gradient of a feature this far above the cut to float32 changes less than dropping one at the
// cut.
constexpr double kFaintRange = 5e6;
constexpr int kMostTries = 5;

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
  for (int64_t q = 0; q < by_axis.rows; ++q) {
    rotated.push_back(product(rotation.back, {term.channels, units, {by_axis[q].begin(), by_axis[q].end()}}));
  }
  return rotated;
}

Candidates candidates_of(const Term& term, const Matrix& weights, const Target& target, double floor) {
  Rotation rotation = rotate(term, target.closest, floor);
  std::vector<Matrix> rotated = rotate_weights(term, weights, rotation);
  Candidates result{std::move(rotation.term)};
  // How a sum over neighbours, or over their pairs, compares with one of its members.
  const double crowd = term.kind == TermKind::radial ? 1 : std::sqrt(term.selection.capacity() + 1.0);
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
      const double size = term.kind == TermKind::moments ? rotation.sizes[p] + rotation.sizes[q] : 1;
      importance[p - q] = later = std::max(later, length * size * crowd);
    }
  }
  return result;
}

void append_rows(Matrix& to, const Matrix& from, int64_t first, int64_t count) {
  const auto start = from.values.begin() + first * from.columns;
  to.values.insert(to.values.end(), start, start + count * from.columns);
  to.rows += count;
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

// Keeps the features whose importance is above `cut`; up to `faint_level` they are faint. Nothing if a term
// would be left without any.
std::optional<Part> pruned(const Part& full, const std::vector<Candidates>& terms, double cut,
                           double faint_level) {
  const Layer& first = full.hidden.front();
  Part part{.hidden = {{{0, first.weights.columns, {}}, first.bias, first.gain, first.activation, false}},
            .output = full.output};
  part.hidden.insert(part.hidden.end(), full.hidden.begin() + 1, full.hidden.end());
  Matrix& weights = part.hidden.front().weights;
  std::vector<std::vector<Run>> runs(terms.size());
  for (const bool faint : {false, true}) {
    part.first_faint = part.features;
    for (size_t index = 0; index < terms.size(); ++index) {
      for (int axis = 0; axis < std::ssize(terms[index].weights); ++axis) {
        const int strong = terms[index].count_above(axis, faint_level);
        const int begin = faint ? strong : 0;
        const int count = (faint ? terms[index].count_above(axis, cut) : strong) - begin;
        if (count == 0) continue;
        runs[index].push_back({axis, axis + begin, count, part.features});
        append_rows(weights, terms[index].weights[axis], begin, count);
        part.features += count;
      }
    }
  }
  append_rows(weights, first.weights, full.features, first.weights.rows - full.features);
  for (size_t index = 0; index < terms.size(); ++index) {
    if (runs[index].empty()) return std::nullopt;
    part.terms.push_back(trimmed(terms[index].term, std::move(runs[index])));
  }
  return part;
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
    const double faint = part.features - part.first_faint;
    total -= faint / 4 * static_cast<double>(part.hidden.front().weights.columns);
  }
  return total;
}

// Tables for the target's range alone, as coarse as `allowed` lets them be. Raises `table_error` to theirs.
std::optional<Recipe> retabulated(const Model& model, Target target, const Probes& probes, double allowed,
                                  double& table_error) {
  const double finest = target.tolerance;
  for (target.tolerance = 4 * allowed; target.tolerance > finest / 4; target.tolerance /= 4) {
    double measured = 0;
    Recipe recipe = compile_recipe(model, target, measured);
    const double error = probes.error(recipe);
    if (error <= allowed) {
      table_error = std::max(table_error, measured);
      return recipe;
    }
  }
  return std::nullopt;
}

// The recipe with as few channels and features as `allowed` lets it have.
Recipe with_fewer_features(const Recipe& plain, const Target& target, const Probes& probes, double allowed) {
  std::vector<std::vector<Candidates>> candidates;
  for (const Part& part : plain.parts) {
    candidates.emplace_back();
    for (const Term& term : part.terms) {
      candidates.back().push_back(candidates_of(term, part.hidden.front().weights, target, allowed / 1e4));
    }
  }
  Recipe best = plain;
  const double highest_cut = allowed / 50;
  double cut = highest_cut / 3;
  for (int tries = 0; tries < kMostTries; ++tries) {
    Recipe recipe{plain.closest, {}, plain.bias};
    for (size_t index = 0; index < plain.parts.size(); ++index) {
      std::optional<Part> part = pruned(plain.parts[index], candidates[index], cut,
                                        target.precision == Precision::full ? cut * kFaintRange : cut);
      recipe.parts.push_back(std::move(part).value_or(plain.parts[index]));
    }
    const double error = probes.error(recipe);
    const bool cheaper = cost(recipe) < cost(best);
    if (error <= allowed && cheaper) best = std::move(recipe);
    if (error > allowed ? !cheaper : error > allowed / 2) break;
    // The error is about proportional to the cut. Probes that see little of it have saturated the net.
    if (error <= allowed && cut == highest_cut) break;
    cut = std::min(highest_cut,
                   cut * std::max((error > allowed ? 0.5 : 0.7) * allowed / std::max(error, 1e-300), 1e-2));
  }
  return best;
}

}  // namespace

void add_reduced_recipes(const Model& model, Target target, Element& element) {
  if (element.recipes.back().parts.empty()) return;
  const double allowed = target.precision == Precision::full ? kFullError : kMixedError;
  for (std::vector<double>& closest : usual_ranges(model, target.center, target.types)) {
    target.closest = std::move(closest);
    const Probes probes(model, target, element.recipes.back());
    double table_error = element.table_error;
    const std::optional<Recipe> plain = retabulated(model, target, probes, allowed / 2, table_error);
    if (!plain) continue;
    Recipe best = with_fewer_features(*plain, target, probes, allowed);
    if (cost(best) > kWorthwhileCost * cost(element.recipes.front())) continue;
    element.recipes.insert(element.recipes.begin(), std::move(best));
    element.table_error = table_error;
  }
}

}  // namespace dptab::model
