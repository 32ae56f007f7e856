#pragma once

#include <concepts>
#include <cstdint>
#include <span>

#include "kernels/size.h"

namespace dptab {

// Borrowed memory as rows of equal length. The default view has no rows.
template <class T>
class View {
 public:
  View() = default;
  View(std::span<T> values, Size rows, Size columns)
      : values_(values), rows_(rows.get()), columns_(columns.get()) {
    require((rows * columns).get() == std::ssize(values), "an array of ", values.size(),
            " values cannot have the shape ", rows_, " x ", columns_);
  }

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  bool empty() const { return values_.empty(); }
  std::span<T> values() const { return values_; }
  std::span<T> operator[](int64_t row) const { return values_.subspan(row * columns_, columns_); }

 private:
  std::span<T> values_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

}  // namespace dptab
