#pragma once

#include <vector>

#include "kernels/matrix.h"

// Load-time linear algebra. Its source file is the only one that includes Eigen, which is slow to compile.
namespace dptab::model {

Matrix product(const Matrix& left, const Matrix& right);
Matrix transposed(const Matrix& matrix);

// An orthonormal basis, as rows, in which each vector covers most of what the rows of `samples` have left.
// It has as many vectors as `samples` has columns.
struct Basis {
  Matrix vectors;
  std::vector<double> weights;  // falling: the length of the samples along each vector
};
Basis principal_basis(const Matrix& samples);

}  // namespace dptab::model
