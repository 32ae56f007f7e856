#include "model/compile/tabulate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/algebra.h"

namespace dptab::model {
namespace {

constexpr int kMostRows = 1 << 15;
constexpr int kMostTries = 8 * kMostRows;
// Relative to its position, a row this narrow cannot tell on which side of a kink its points fall.
constexpr double kNarrowest = 1e-9;
// In a narrower row, the rounding of its end values would spoil its slope.
constexpr double kNarrowestTilted = 1e-5;
// Embeddings are of order 1. Where all channels die away, errors count relative to this instead.
constexpr double kSmallestSize = 1e-3;

// [point][power]: t^power, or its slope.
Matrix monomials(std::span<const double> t, int powers, bool slopes) {
  Matrix result = Matrix::zeros(t.size(), powers);
  for (int64_t point = 0; point < result.rows; ++point) {
    double power = 1;
    for (int n = slopes; n < powers; ++n, power *= t[point]) result(point, n) = slopes ? n * power : power;
  }
  return result;
}

// Forces need slopes, so a row interpolates the slope at Chebyshev nodes and integrates it. It is checked
// between the nodes, and just inside both ends.
struct Scheme {
  explicit Scheme(int powers) : nodes(powers - 1) {
    for (int node = 0; node < nodes; ++node)
      points.push_back(std::cos(std::numbers::pi * (node + 0.5) / nodes));
    for (int gap = 0; gap <= nodes; ++gap)
      points.push_back((1 - 1e-6) * std::cos(std::numbers::pi * gap / nodes));
    to_chebyshev = Matrix::zeros(nodes, points.size());
    Matrix chebyshev = Matrix::zeros(nodes, powers);  // [degree][power]
    integrate = Matrix::zeros(powers, nodes);
    for (int degree = 0; degree < nodes; ++degree) {
      for (int n = 0; n < nodes; ++n) {
        to_chebyshev(degree, n) =
            (degree ? 2. : 1.) / nodes * std::cos(std::numbers::pi * degree * (n + 0.5) / nodes);
        chebyshev(degree, n) =
            degree < 2 ? n == degree : (n ? 2 * chebyshev(degree - 1, n - 1) : 0) - chebyshev(degree - 2, n);
        integrate(n + 1, degree) = chebyshev(degree, n) / (n + 1);
      }
    }
    values = monomials(points, powers, false);
    slopes = monomials(points, powers, true);
    ends = monomials(std::vector{points[nodes], points.back()}, powers, false);
  }

  int nodes;
  std::vector<double> points;  // the nodes, then the checks
  Matrix to_chebyshev;         // kept apart from `integrate`: their product would lose five digits
  Matrix integrate;
  Matrix values;
  Matrix slopes;
  Matrix ends;
};

struct Row {
  double low = 0;
  Matrix coefficients;
  double error = 0;
  double spare = 0;  // the tolerance over the error
};

Row fit_row(const Curve& curve, const Scheme& scheme, double low, double high) {
  const double middle = (low + high) / 2;
  const double half = (high - low) / 2;
  std::vector<double> x = scheme.points;
  for (double& point : x) point = middle + half * point;
  const Samples exact = curve.sample(x);
  require_finite(exact.values.values, "the embedding");
  require_finite(exact.slopes.values, "the embedding's slope");

  Row row{low, product(scheme.integrate, product(scheme.to_chebyshev, exact.slopes))};
  for (double& coefficient : row.coefficients.values) coefficient *= half;
  // The energy must not jump between rows, so a line makes up what is missing at the ends.
  const Matrix ends = product(scheme.ends, row.coefficients);
  for (int64_t m = 0; m < ends.columns; ++m) {
    const double at_high = exact.values(scheme.nodes, m) - ends(0, m);
    const double at_low = exact.values(exact.values.rows - 1, m) - ends(1, m);
    row.coefficients(0, m) += (at_high + at_low) / 2;
    row.coefficients(1, m) += (at_high - at_low) / 2 * (half > kNarrowestTilted);
  }

  const Matrix values = product(scheme.values, row.coefficients);
  const Matrix slopes = product(scheme.slopes, row.coefficients);
  Sloped<double> size{kSmallestSize, 0};
  Sloped<double> error{0, 0};
  for (size_t index = 0; index < values.values.size(); ++index) {
    size.value = std::max(size.value, std::abs(exact.values.values[index]));
    size.slope = std::max(size.slope, std::abs(exact.slopes.values[index]));
    error.value = std::max(error.value, std::abs(values.values[index] - exact.values.values[index]));
    error.slope = std::max(error.slope, std::abs(slopes.values[index] / half - exact.slopes.values[index]));
  }
  const double length = std::max(1.0, std::abs(middle));
  if (curve.is_weighted) size = {1, 1 / length};
  row.error = std::max(error.value / std::max(size.value, size.slope * std::min(half, length)),
                       error.slope / std::max(size.slope, size.value / length));
  if (high - low < kNarrowest * std::max(1.0, std::abs(high))) row.error = 0;
  row.spare = curve.tolerance(middle) / std::max(row.error, 1e-300);
  return row;
}

// Where a row of about this width should start: at the next break if that is near, else on a seam if it
// would span one.
double row_start(const Curve& curve, double high, double width) {
  const double next_break = *(std::lower_bound(curve.breaks.begin(), curve.breaks.end(), high) - 1);
  const double left = high - next_break;
  if (left <= width) return next_break;
  const double low = high - (curve.is_weighted ? width : std::min(width, left / 2));
  const auto seam = std::lower_bound(curve.seams.begin(), curve.seams.end(), low);
  return seam != curve.seams.end() && *seam < high ? *seam : low;
}

// By bisection, since an error that is mostly noise does not say how wide a row could be.
void widen(const Curve& curve, const Scheme& scheme, double high, Row& row) {
  for (double factor = 1.4; factor > 1.05;) {
    const double low = row_start(curve, high, factor * (high - row.low));
    if (low >= row.low) return;
    Row wider = fit_row(curve, scheme, low, high);
    if (wider.spare < 1 || factor < 1.4) factor = std::sqrt(factor);
    if (wider.spare >= 1) row = std::move(wider);
  }
}

}  // namespace

Tabulated tabulate(Curve curve, int powers) {
  std::sort(curve.breaks.begin(), curve.breaks.end());
  std::sort(curve.seams.begin(), curve.seams.end());
  const Scheme scheme(powers);
  std::vector<Row> rows;  // falling
  double high = curve.breaks.back();
  double width = high / 2;
  for (int tries = 0; high > curve.breaks.front(); ++tries) {
    require(std::ssize(rows) < kMostRows && tries < kMostTries, "its embedding is too rough to tabulate in ",
            kMostRows, " rows");
    Row row = fit_row(curve, scheme, row_start(curve, high, width), high);
    const double suited = (high - row.low) * std::clamp(0.9 * std::pow(row.spare, 1. / powers), 0.25, 2.0);
    if (row.spare < 1) {
      width = suited;
      continue;
    }
    // A row that a break cut short says little about the next.
    width = row.spare > 1e3 ? std::max(width, suited) : suited;
    if (curve.is_weighted) {
      widen(curve, scheme, high, row);
      width = high - row.low;
    }
    high = row.low;
    rows.push_back(std::move(row));
  }

  Tabulated result;
  Matrix& coefficients = result.table.coefficients;
  coefficients = {(Size(rows.size()) * powers).get(), rows.front().coefficients.columns, {}};
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    result.table.knots.push_back(row->low);
    result.errors.push_back(row->error);
    coefficients.values.insert(coefficients.values.end(), row->coefficients.values.begin(),
                               row->coefficients.values.end());
  }
  result.table.knots.push_back(curve.breaks.back());
  return result;
}

Samples evaluate(const Table& table, int powers, std::span<const double> x) {
  const Matrix zeros = Matrix::zeros(x.size(), table.coefficients.columns);
  Samples result{zeros, zeros};
  for (int64_t point = 0; point < zeros.rows && table.rows() > 0; ++point) {
    const int row = find_row(table.knots.data(), table.rows(), x[point]);
    const double scale = 2 / (table.knots[row + 1] - table.knots[row]);
    const double t = (x[point] - table.knots[row]) * scale - 1;
    const std::span<double> value = result.values[point];
    const std::span<double> slope = result.slopes[point];
    for (int n = powers - 1; n >= 0; --n) {
      const std::span<const double> coefficients = table.coefficients[int64_t{row} * powers + n];
      for (size_t m = 0; m < value.size(); ++m) {
        slope[m] = slope[m] * t + value[m] * scale;
        value[m] = value[m] * t + coefficients[m];
      }
    }
  }
  return result;
}

}  // namespace dptab::model
