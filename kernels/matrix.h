#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/size.h"

namespace dptab {

// Row-major numbers that own their memory.
struct Matrix {
  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<double> values;

  static Matrix zeros(Size rows, Size columns) {
    return {rows.get(), columns.get(), std::vector<double>((rows * columns).get())};
  }
  double& operator()(int64_t row, int64_t column) { return values[row * columns + column]; }
  double operator()(int64_t row, int64_t column) const { return values[row * columns + column]; }
  std::span<double> operator[](int64_t row) { return std::span(values).subspan(row * columns, columns); }
  std::span<const double> operator[](int64_t row) const {
    return std::span(values).subspan(row * columns, columns);
  }
};

void append_rows(Matrix& to, const Matrix& from, int64_t first, int64_t count);
std::vector<double> column_lengths(const Matrix& matrix);
double dot(std::span<const double> a, std::span<const double> b);
void add_scaled(std::span<double> sum, double factor, std::span<const double> values);

// Each of these throws an Error that names `what`.
void require_shape(const Matrix& matrix, Size rows, Size columns, std::string_view what);
void require_length(size_t found, Size expected, std::string_view what);
void require_finite(std::span<const double> values, std::string_view what);

}  // namespace dptab
