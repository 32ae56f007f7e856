#pragma once

#include <span>
#include <vector>

#include "kernels/matrix.h"

namespace dptab::cpu {

// The kernels find a residual from a difference of squares in float32, which cannot see less than this share
// of the radius. A basis that left less would be trusted further than it can be guarded.
inline constexpr double kFinestResidual = 5e-4;

struct Basis {
  Matrix rows;                    // orthonormal; zero once the residual would fall below the finest
  std::vector<double> residuals;  // by rank: the longest part of a difference that the first rows leave

  Matrix first(int64_t rank) const {
    return {rank, rows.columns, {rows.values.begin(), rows.values.begin() + rank * rows.columns}};
  }
};

// How the rows of a sample differ from their mean.
class Differences {
 public:
  explicit Differences(Matrix sample);

  const std::vector<double>& mean() const { return mean_; }
  std::vector<double> largest() const;  // by column, in magnitude
  double radius() const;
  double radius(std::span<const int> columns) const;  // of those alone
  // The longest product of a difference's chosen columns with the weights, [chosen column][any].
  double radius(std::span<const int> columns, const Matrix& weights) const;

  // Takes in as much of the differences as it can, the most first. With `from_mean`, the first row lies along
  // the mean. A third of the sample is left out, so that the residuals hold for new rows too.
  Basis basis(int64_t rank, bool from_mean) const;

 private:
  Matrix rows_;
  std::vector<double> mean_;
};

}  // namespace dptab::cpu
