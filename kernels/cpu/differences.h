#pragma once

#include <span>
#include <vector>

#include "kernels/matrix.h"

namespace dptab::cpu {

// How the rows of a sample differ from their mean.
class Differences {
 public:
  explicit Differences(Matrix sample);

  const std::vector<double>& mean() const { return mean_; }
  std::vector<double> largest() const;  // by column, in magnitude
  double radius() const;
  // The longest product of a difference's chosen columns with the weights, [chosen column][any].
  double radius(std::span<const int> columns, const Matrix& weights) const;

  // Orthonormal rows that take in as much of the differences as they can, the most first. With `from_mean`,
  // the first lies along the mean. A third of the sample is left out, so that residual() holds for new rows
  // too.
  Matrix basis(int64_t rank, bool from_mean) const;

  // The longest part of a difference that the first `rank` rows of a basis leave.
  double residual(const Matrix& basis, int64_t rank) const;

 private:
  Matrix rows_;
  std::vector<double> mean_;
};

}  // namespace dptab::cpu
