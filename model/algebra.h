#pragma once

#include "kernels/matrix.h"

// Load-time linear algebra. Its source file is the only one that includes Eigen, which is slow to compile.
namespace dptab::model {

Matrix product(const Matrix& left, const Matrix& right);
Matrix transposed(const Matrix& matrix);

}  // namespace dptab::model
