#pragma once

#include "kernels/matrix.h"

// Load-time linear algebra. Its source file is the only one that includes Eigen, which is slow to compile.
namespace dptab::model {

Matrix product(const Matrix& left, const Matrix& right);
Matrix transposed(const Matrix& matrix);
Matrix block(const Matrix& matrix, int64_t first_row, int64_t rows, int64_t first_column, int64_t columns);

// An orthogonal matrix Q such that the rows of Q matrix are orthogonal too, and fall in length.
Matrix principal_directions(const Matrix& matrix);

}  // namespace dptab::model
