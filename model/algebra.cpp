#include "model/algebra.h"

#include <Eigen/SVD>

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

Matrix block(const Matrix& matrix, int64_t first_row, int64_t rows, int64_t first_column, int64_t columns) {
  require(
      (Size(first_row) + rows).get() <= matrix.rows && (Size(first_column) + columns).get() <= matrix.columns,
      "a block lies outside its matrix");
  Matrix result = Matrix::zeros(rows, columns);
  flipped(result) = flipped(matrix).block(first_column, first_row, columns, rows);
  return result;
}

Matrix principal_directions(const Matrix& matrix) {
  // Squared up with zeros, it needs none of the preconditioners, which are slow to compile.
  const int64_t size = std::max(matrix.rows, matrix.columns);
  Eigen::MatrixXd square = Eigen::MatrixXd::Zero(size, size);
  square.topLeftCorner(matrix.columns, matrix.rows) = flipped(matrix);
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(square, Eigen::ComputeFullV);
  Matrix result = Matrix::zeros(matrix.rows, matrix.rows);
  flipped(result) = svd.matrixV().topLeftCorner(matrix.rows, matrix.rows);
  return result;
}

}  // namespace dptab::model
