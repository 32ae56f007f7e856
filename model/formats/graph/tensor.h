#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/size.h"

// Small dense tensors and TensorFlow's ways of rearranging them. Integers and booleans are held as doubles.
namespace dptab::model::graph {

// Keeps the reader's time and memory in proportion to the file, whatever sizes the file declares.
class Budget {
 public:
  explicit Budget(size_t file_bytes)
      : largest_((Size(file_bytes) + kAllowance).get()),
        left_((Size(file_bytes) * kPerByte + kAllowance).get()) {}

  bool allows_tensor(Size values) const { return values.valid() && values.get() <= largest_; }
  void spend(Size values);

 private:
  // The allowance holds the type gates of a small model of the whole periodic table.
  static constexpr int64_t kAllowance = int64_t{1} << 25;
  static constexpr int64_t kPerByte = 32;

  int64_t largest_;
  int64_t left_;
};

using Shape = std::vector<int64_t>;

inline constexpr size_t kMaxRank = 8;

// Invalid if the product of the extents other than 0 is, so that no partial product overflows.
Size volume(std::span<const int64_t> shape);
std::string describe(const Shape& shape);

// Immutable and row-major; copies share their values.
class Tensor {
 public:
  Tensor(Shape shape, std::vector<double> values);

  const Shape& shape() const { return shape_; }
  const std::vector<double>& values() const { return *values_; }
  int64_t size() const { return std::ssize(*values_); }
  double operator[](int64_t index) const { return (*values_)[index]; }

  double scalar() const;
  Shape integers() const;
  int64_t integer() const;

  // One extent may be -1.
  Tensor reshaped(Shape shape) const;
  Tensor with_new_axis(int64_t axis) const;

 private:
  Shape shape_;
  std::shared_ptr<const std::vector<double>> values_;
};

std::vector<double> allocate(const Shape& shape, Budget& budget);

// An extent of -1 reaches to the end.
Tensor slice(const Tensor& tensor, const Shape& begin, Shape extents, Budget& budget);
Tensor tile(const Tensor& tensor, const Shape& repeats, Budget& budget);
Shape common_shape(Shape a, Shape b);
Tensor broadcast(const Tensor& tensor, const Shape& shape, Budget& budget);
Tensor concatenate(const std::vector<Tensor>& parts, int64_t axis, Budget& budget);
Tensor gather_rows(const Tensor& table, const Tensor& indices, Budget& budget);
Tensor reduce(const Tensor& tensor, int64_t axis, bool average, Budget& budget);
Tensor multiply_matrices(const Tensor& a, const Tensor& b, Budget& budget);

}  // namespace dptab::model::graph
