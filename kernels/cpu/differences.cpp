#include "kernels/cpu/differences.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dptab::cpu {
namespace {

constexpr int kPowerSteps = 2;

// A row that depends on the earlier ones becomes zero.
void orthonormalize(Matrix& basis, int64_t row) {
  const double before = dot(basis[row], basis[row]);
  // The second pass removes what rounding left of the first.
  for (int64_t earlier = 0; earlier < 2 * row; ++earlier)
    add_scaled(basis[row], -dot(basis[row], basis[earlier % row]), basis[earlier % row]);
  const double after = dot(basis[row], basis[row]);
  const double factor = after > 1e-24 * before && after > 1e-200 ? 1 / std::sqrt(after) : 0;
  for (double& value : basis[row]) value *= factor;
}

}  // namespace

Differences::Differences(Matrix sample) : rows_(std::move(sample)), mean_(rows_.columns) {
  for (int64_t row = 0; row < rows_.rows; ++row)
    add_scaled(mean_, 1 / static_cast<double>(rows_.rows), rows_[row]);
  for (int64_t row = 0; row < rows_.rows; ++row) add_scaled(rows_[row], -1, mean_);
}

std::vector<double> Differences::largest() const {
  std::vector<double> result(rows_.columns);
  for (int64_t row = 0; row < rows_.rows; ++row) {
    for (int64_t column = 0; column < rows_.columns; ++column)
      result[column] = std::max(result[column], std::abs(rows_(row, column)));
  }
  return result;
}

double Differences::radius() const {
  double longest = 0;
  for (int64_t row = 0; row < rows_.rows; ++row) longest = std::max(longest, dot(rows_[row], rows_[row]));
  return std::sqrt(longest);
}

double Differences::radius(std::span<const int> columns) const {
  double longest = 0;
  for (int64_t row = 0; row < rows_.rows; ++row) {
    double square = 0;
    for (const int column : columns) square += std::pow(rows_(row, column), 2);
    longest = std::max(longest, square);
  }
  return std::sqrt(longest);
}

double Differences::radius(std::span<const int> columns, const Matrix& weights) const {
  double longest = 0;
  for (int64_t row = 0; row < rows_.rows; ++row) {
    std::vector<double> product(weights.columns);
    for (int64_t index = 0; index < weights.rows; ++index)
      add_scaled(product, rows_(row, columns[index]), weights[index]);
    longest = std::max(longest, dot(product, product));
  }
  return std::sqrt(longest);
}

// Subspace iteration, which leaves the rows nearly in the order of the principal components.
Basis Differences::basis(int64_t rank, bool from_mean) const {
  const int64_t used = rows_.rows - rows_.rows / 3;
  Matrix basis = Matrix::zeros(rank, rows_.columns);
  std::vector<double> shares(used), squares(rows_.rows), residuals{radius()};
  for (int64_t index = 0; index < rows_.rows; ++index) squares[index] = dot(rows_[index], rows_[index]);
  for (int64_t row = 0; row < rank; ++row) {
    const bool is_mean = from_mean && row == 0;
    add_scaled(basis[row], 1, is_mean ? mean_ : rows_[row % used]);
    orthonormalize(basis, row);
    for (int step = 0; step < kPowerSteps && !is_mean; ++step) {
      for (int64_t index = 0; index < used; ++index) shares[index] = dot(rows_[index], basis[row]);
      std::ranges::fill(basis[row], 0);
      for (int64_t index = 0; index < used; ++index) add_scaled(basis[row], shares[index], rows_[index]);
      orthonormalize(basis, row);
    }
    for (int64_t index = 0; index < rows_.rows; ++index)
      squares[index] -= std::pow(dot(rows_[index], basis[row]), 2);
    const double residual = std::sqrt(std::max(std::ranges::max(squares), 0.0));
    if (residual < kFinestResidual * residuals.front()) {
      std::ranges::fill(basis[row], 0);
      break;
    }
    residuals.push_back(residual);
  }
  residuals.resize(rank + 1, double{residuals.back()});
  return {std::move(basis), std::move(residuals)};
}

}  // namespace dptab::cpu
