#include "model/algebra.h"

#include <Eigen/Core>

namespace dptab::model {
namespace {

// Eigen's default order is by columns, so this is the transpose of our matrix.
Eigen::Map<const Eigen::MatrixXd> flipped(const Matrix& matrix) {
  return {matrix.values.data(), matrix.columns, matrix.rows};
}

Eigen::Map<Eigen::MatrixXd> flipped(Matrix& matrix) {
  return {matrix.values.data(), matrix.columns, matrix.rows};
}

}  // namespace

Matrix product(const Matrix& left, const Matrix& right) {
  require_shape(right, left.columns, right.columns, "a factor");
  Matrix result = Matrix::zeros(left.rows, right.columns);
  flipped(result).noalias() = flipped(right) * flipped(left);
  return result;
}

Matrix transposed(const Matrix& matrix) {
  Matrix result = Matrix::zeros(matrix.columns, matrix.rows);
  flipped(result) = flipped(matrix).transpose();
  return result;
}

}  // namespace dptab::model
