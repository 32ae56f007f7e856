#include "kernels/matrix.h"

#include <algorithm>
#include <cmath>

namespace dptab {

void append_rows(Matrix& to, const Matrix& from, int64_t first, int64_t count) {
  const auto start = from.values.begin() + first * from.columns;
  to.values.insert(to.values.end(), start, start + count * from.columns);
  to.rows += count;
}

std::vector<double> column_lengths(const Matrix& matrix) {
  std::vector<double> lengths(matrix.columns);
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t column = 0; column < matrix.columns; ++column)
      lengths[column] += matrix(row, column) * matrix(row, column);
  }
  for (double& length : lengths) length = std::sqrt(length);
  return lengths;
}

double dot(std::span<const double> a, std::span<const double> b) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t index = 0; index < a.size(); ++index) sum += a[index] * b[index];
  return sum;
}

void add_scaled(std::span<double> sum, double factor, std::span<const double> values) {
  for (size_t index = 0; index < sum.size(); ++index) sum[index] += factor * values[index];
}

void require_shape(const Matrix& matrix, Size rows, Size columns, std::string_view what) {
  require(matrix.rows == rows.get() && matrix.columns == columns.get(), what, " has the shape ", matrix.rows,
          " x ", matrix.columns, ", expected ", rows.get(), " x ", columns.get());
  require_length(matrix.values.size(), rows * columns, what);
}

void require_length(size_t found, Size expected, std::string_view what) {
  require(Size(found).get() == expected.get(), what, " has ", found, " values, expected ", expected.get());
}

void require_finite(std::span<const double> values, std::string_view what) {
  const auto bad = std::find_if(values.begin(), values.end(), [](double x) { return !std::isfinite(x); });
  if (bad != values.end()) fail("value ", bad - values.begin(), " of ", what, " is not finite: ", *bad);
}

}  // namespace dptab
