#include "model/compile/rotate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/algebra.h"
#include "model/compile/tabulate.h"

namespace dptab::model {
namespace {

// Against those of single neighbours. Sums are the larger factor in a product, so they should set the order.
constexpr double kWeightOfSums = 3;

// What single neighbours add to the sums, and the slopes of that, as rows.
struct Examples {
  Matrix values;
  Matrix slopes;

  // Appends factor * table + offset.
  void add(Sloped<double> factor, const Samples& table, int64_t point, std::span<const double> offset = {}) {
    for (int64_t m = 0; m < values.columns; ++m) {
      values.values.push_back(factor.value * table.values(point, m) + (offset.empty() ? 0 : offset[m]));
      slopes.values.push_back(factor.value * table.slopes(point, m) + factor.slope * table.values(point, m));
    }
    slopes.rows = ++values.rows;
  }

  void add_constants(const Matrix& constants, double factor) {
    const Samples flat{constants, Matrix::zeros(constants.rows, constants.columns)};
    for (int64_t row = 0; row < constants.rows; ++row) add({factor, 0}, flat, row);
  }
};

// From 0 to 1, and denser at the ends, where a fit strays first.
std::vector<double> fractions(const Term& term) {
  std::vector<double> points(term.tables.size() <= 4 ? 96 : 32);
  for (size_t point = 0; point < points.size(); ++point) {
    points[point] = (1 - std::cos(std::numbers::pi * static_cast<double>(point) /
                                  static_cast<double>(points.size() - 1))) /
                    2;
  }
  return points;
}

void add_neighbors(const Term& term, size_t element, double closest, Examples& examples) {
  const Table& table = term.tables[element];
  const double cutoff = term.selection.cutoff;
  closest = std::min(closest, cutoff);
  const auto offsets = term.offsets.values.begin() + static_cast<int64_t>(element * term.base.values.size());
  const Matrix offset{term.sums(), term.channels, {offsets, offsets + std::ssize(term.base.values)}};
  if (table.rows() == 0) return examples.add_constants(offset, 1);
  std::vector<double> r = fractions(term);
  for (double& point : r) point = closest * std::pow(cutoff / closest, point);
  const Samples g = evaluate(table, term.powers, r);
  for (int64_t point = 0; point < g.values.rows; ++point) {
    const auto [weight, radial, angular] = environment_row(term.environment, r[point]);
    examples.add(term.kind == TermKind::moments ? radial : Sloped<double>{1, 0}, g, point, offset[0]);
    if (term.kind == TermKind::moments)
      examples.add({angular.value * r[point], angular.slope * r[point] + angular.value}, g, point);
  }
}

void add_pairs(const Term& term, const Table& table, Examples& examples) {
  if (table.rows() == 0) return;
  const double end = table.knots.back();
  std::vector<double> y = fractions(term);
  for (double& point : y) point = std::sinh((2 * point - 1) * std::asinh(end));
  Samples g = evaluate(table, term.powers, y);
  for (int64_t point = 0; point < g.values.rows; ++point) {
    // y changes by about its own size per angstrom.
    for (double& slope : g.slopes[point]) slope *= std::max(1.0, std::abs(y[point]));
    examples.add({1, 0}, g, point);
  }
}

// Gram-Schmidt that takes the largest remaining channel next, but all axis channels first.
// Returns the old channel that each new one was made from.
std::vector<int> orthogonalize(const Examples& examples, int old_axes, double floor, Rotation& rotation) {
  Matrix stacked = examples.values;
  stacked.values.insert(stacked.values.end(), examples.slopes.values.begin(), examples.slopes.values.end());
  stacked.rows *= 2;
  Matrix left = transposed(stacked);  // [old channel][example]
  const auto count = static_cast<double>(left.columns);
  std::vector<double> squares(left.rows);
  for (int m = 0; m < left.rows; ++m) squares[m] = dot(left[m], left[m]);
  const double least = std::max(floor * floor * *std::max_element(squares.begin(), squares.end()), 1e-200);

  std::vector<int> pivots;
  rotation.back = {0, left.rows, {}};
  while (true) {
    auto largest = std::max_element(squares.begin(), squares.begin() + old_axes);
    if (old_axes > 0 && *largest > least && rotation.axes == std::ssize(pivots)) {
      ++rotation.axes;
    } else {
      largest = std::max_element(squares.begin(), squares.end());
      if (*largest <= least) return pivots;
    }
    pivots.push_back(static_cast<int>(largest - squares.begin()));
    std::vector<double> unit(left[pivots.back()].begin(), left[pivots.back()].end());
    for (double& value : unit) value *= std::sqrt(count / *largest);
    for (int m = 0; m < left.rows; ++m) {
      const double share = squares[m] == 0 ? 0 : dot(unit, left[m]) / count;
      rotation.back.values.push_back(share);
      if (share == 0) continue;
      const std::span<double> rest = left[m];
      for (size_t example = 0; example < unit.size(); ++example) rest[example] -= share * unit[example];
      squares[m] = m == pivots.back() ? 0 : dot(rest, rest);
    }
    ++rotation.back.rows;
  }
}

// Solves new * back = old in the pivot channels, where `back` is triangular.
Matrix in_new_channels(const Matrix& old, const Matrix& back, const std::vector<int>& pivots) {
  const Matrix by_old = transposed(back);
  Matrix result = Matrix::zeros(old.rows, back.rows);
  for (int64_t row = 0; row < old.rows; ++row) {
    for (int p = 0; p < back.rows; ++p) {
      result(row, p) =
          (old(row, pivots[p]) - dot(result[row].first(p), by_old[pivots[p]])) / back(p, pivots[p]);
    }
  }
  return result;
}

// Turns the new axis channels among themselves, and the others likewise, so that they fall off fastest.
Matrix best_turn(const Rotation& rotation, int old_axes) {
  const Matrix& back = rotation.back;
  Matrix turn = Matrix::zeros(back.rows, back.rows);
  const auto turn_block = [&](int64_t first, int64_t end, int64_t first_column, int64_t end_column) {
    if (first == end) return;
    const Matrix directions =
        principal_directions(block(back, first, end - first, first_column, end_column - first_column));
    for (int64_t row = first; row < end; ++row)
      std::copy_n(directions[row - first].begin(), end - first, &turn(row, first));
  };
  turn_block(0, rotation.axes, 0, old_axes);
  turn_block(rotation.axes, back.rows, 0, back.columns);
  return turn;
}

// Root mean squares.
std::vector<double> column_sizes(const Matrix& matrix) {
  std::vector<double> sizes = column_lengths(matrix);
  for (double& size : sizes) size /= std::sqrt(std::max<int64_t>(matrix.rows, 1));
  return sizes;
}

}  // namespace

Rotation rotate(const Term& original, const std::vector<double>& closest, const Matrix& sums, double floor) {
  Rotation rotation{original};
  Term& term = rotation.term;
  Examples examples{{0, term.channels, {}}, {0, term.channels, {}}};
  // The base holds the padding of every slot.
  examples.add_constants(term.base, 1 / std::sqrt(term.selection.capacity() + 1.0));
  for (size_t index = 0; index < term.tables.size(); ++index) {
    term.kind == TermKind::angular ? add_pairs(term, term.tables[index], examples)
                                   : add_neighbors(term, index, closest[index], examples);
  }
  const Matrix slopes = examples.slopes;
  examples.add_constants(sums, kWeightOfSums);
  const int old_axes = term.kind == TermKind::moments ? static_cast<int>(term.runs.size()) : 0;
  const std::vector<int> pivots = orthogonalize(examples, old_axes, floor, rotation);
  const Matrix turn = best_turn(rotation, old_axes);
  const auto converted = [&, turn_back = transposed(turn)](const Matrix& old) {
    return product(in_new_channels(old, rotation.back, pivots), turn_back);
  };
  term.runs.clear();
  term.channels = static_cast<int>(pivots.size());
  for (Table& table : term.tables) table.coefficients = converted(table.coefficients);
  term.base = converted(term.base);
  term.offsets = converted(term.offsets);
  rotation.slopes = column_sizes(converted(slopes));
  rotation.sums = column_sizes(converted(sums));
  rotation.back = product(turn, rotation.back);
  return rotation;
}

}  // namespace dptab::model
