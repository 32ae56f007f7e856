#include "model/formats/graph/tensor.h"

#include <algorithm>
#include <cmath>

namespace dptab::model::graph {
namespace {

constexpr std::string_view kExcess =
    "the graph asks for far more values and work than a model of its size has";

// A negative axis counts from the end.
int64_t checked_axis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "axis ", axis, " is outside a tensor of rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

int64_t volume_from(const Shape& shape, int64_t axis) { return volume(std::span(shape).subspan(axis)).get(); }

// result[i] = tensor[(begin + i) modulo its shape], which serves slicing, tiling and broadcasting.
Tensor window(const Tensor& tensor, const Shape& begin, const Shape& extents, Budget& budget) {
  if (extents == tensor.shape()) return tensor;
  const Shape& shape = tensor.shape();
  std::vector<double> values = allocate(extents, budget);
  for (int64_t start = 0; start < std::ssize(values); start += extents.back()) {
    int64_t source = 0;
    int64_t stride = shape.back();
    int64_t row = start / extents.back();
    for (int64_t axis = std::ssize(shape) - 2; axis >= 0; --axis) {
      source += (begin[axis] + row % extents[axis]) % shape[axis] * stride;
      row /= extents[axis];
      stride *= shape[axis];
    }
    for (int64_t column = 0, from = begin.back(); column < extents.back(); ++column) {
      values[start + column] = tensor[source + from];
      if (++from == shape.back()) from = 0;
    }
  }
  return {extents, std::move(values)};
}

}  // namespace

void Budget::spend(Size values) {
  require(values.valid() && values.get() <= left_, kExcess);
  left_ -= values.get();
}

Size volume(std::span<const int64_t> shape) {
  Size product = 1;
  for (const int64_t extent : shape) product = product * (extent == 0 ? 1 : extent);
  return product * (std::find(shape.begin(), shape.end(), 0) == shape.end() ? 1 : 0);
}

std::string describe(const Shape& shape) {
  std::string text = "[";
  for (size_t axis = 0; axis < std::min(shape.size(), kMaxRank); ++axis) {
    text += (axis > 0 ? ", " : "") + std::to_string(shape[axis]);
  }
  return text + "]";
}

Tensor::Tensor(Shape shape, std::vector<double> values)
    : shape_{std::ssize(values)}, values_(std::make_shared<const std::vector<double>>(std::move(values))) {
  *this = reshaped(std::move(shape));
}

double Tensor::scalar() const {
  require(size() == 1, "a tensor has ", size(), " values, expected one");
  return values_->front();
}

Shape Tensor::integers() const {
  Shape result;
  for (const double value : values()) {
    require(std::abs(value) <= INT32_MAX && value == std::trunc(value), "an index or size is ", value);
    result.push_back(static_cast<int64_t>(value));
  }
  return result;
}

int64_t Tensor::integer() const { return Tensor({}, {scalar()}).integers().front(); }

Tensor Tensor::reshaped(Shape shape) const {
  require(shape.size() <= kMaxRank, "a tensor has rank ", shape.size(), "; the limit is ", kMaxRank);
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    const int64_t others = volume(shape).get();
    *open = others == 0 ? 0 : size() / others;
  }
  if (volume(shape).get() != size()) fail(size(), " values do not fit the shape ", describe(shape));
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Tensor Tensor::with_new_axis(int64_t axis) const {
  Shape shape = shape_;
  shape.insert(shape.begin() + checked_axis(axis, std::ssize(shape) + 1), 1);
  return reshaped(shape);
}

std::vector<double> allocate(const Shape& shape, Budget& budget) {
  require(budget.allows_tensor(volume(shape)), kExcess);
  budget.spend(volume(shape));
  return std::vector<double>(volume(shape).get());
}

Tensor slice(const Tensor& tensor, const Shape& begin, Shape extents, Budget& budget) {
  const Shape& shape = tensor.shape();
  bool inside = begin.size() == shape.size() && extents.size() == shape.size();
  for (size_t axis = 0; inside && axis < shape.size(); ++axis) {
    inside = begin[axis] >= 0 && begin[axis] <= shape[axis];
    if (inside && extents[axis] == -1) extents[axis] = shape[axis] - begin[axis];
    inside = inside && extents[axis] >= 0 && extents[axis] <= shape[axis] - begin[axis];
  }
  if (!inside) {
    fail("a slice of ", describe(extents), " from ", describe(begin), " is outside the shape ",
         describe(shape));
  }
  return window(tensor, begin, extents, budget);
}

Tensor tile(const Tensor& tensor, const Shape& repeats, Budget& budget) {
  Shape shape = tensor.shape();
  require(repeats.size() == shape.size(), "a tensor of rank ", shape.size(), " is tiled along ",
          repeats.size(), " axes");
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = (Size(shape[axis]) * repeats[axis]).get();
  return window(tensor, Shape(shape.size()), shape, budget);
}

Shape common_shape(Shape a, Shape b) {
  if (a.size() < b.size()) a.swap(b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] == 1) a[axis] = b[axis];
    if (b[axis] != 1 && b[axis] != a[axis])
      fail("the shapes ", describe(a), " and ", describe(b), " do not match");
  }
  return a;
}

Tensor broadcast(const Tensor& tensor, const Shape& shape, Budget& budget) {
  Shape own = tensor.shape();
  if (common_shape(own, shape) != shape) fail("the shape ", describe(own), " exceeds ", describe(shape));
  own.insert(own.begin(), shape.size() - own.size(), 1);
  return window(tensor.reshaped(own), Shape(shape.size()), shape, budget);
}

Tensor concatenate(const std::vector<Tensor>& parts, int64_t axis, Budget& budget) {
  require(!parts.empty(), "there is nothing to join");
  Shape shape = parts.front().shape();
  axis = checked_axis(axis, std::ssize(shape));
  Size length = 0;
  for (const Tensor& part : parts) {
    if (part.shape().size() == shape.size()) shape[axis] = part.shape()[axis];
    if (part.shape() != shape)
      fail("the shapes ", describe(shape), " and ", describe(part.shape()), " do not join");
    length = length + shape[axis];
  }
  shape[axis] = length.get();
  std::vector<double> values = allocate(shape, budget);
  const int64_t stride = volume_from(shape, axis);
  int64_t offset = 0;
  for (const Tensor& part : parts) {
    const int64_t run = volume_from(part.shape(), axis);
    for (int64_t row = 0; row * run < part.size(); ++row) {
      std::copy_n(part.values().begin() + row * run, run, values.begin() + row * stride + offset);
    }
    offset += run;
  }
  return {shape, std::move(values)};
}

Tensor gather_rows(const Tensor& table, const Tensor& indices, Budget& budget) {
  require(!table.shape().empty(), "rows are looked up in a scalar");
  Shape shape = indices.shape();
  shape.insert(shape.end(), table.shape().begin() + 1, table.shape().end());
  budget.spend(indices.size());
  std::vector<double> values = allocate(shape, budget);
  const int64_t width = volume_from(table.shape(), 1);
  auto next = values.begin();
  for (const int64_t row : indices.integers()) {
    require(row >= 0 && row < table.shape()[0], "row ", row, " is looked up among ", table.shape()[0],
            " rows");
    next = std::copy_n(table.values().begin() + row * width, width, next);
  }
  return {shape, std::move(values)};
}

Tensor reduce(const Tensor& tensor, int64_t axis, bool average, Budget& budget) {
  Shape shape = tensor.shape();
  axis = checked_axis(axis, std::ssize(shape));
  const int64_t length = shape[axis];
  shape.erase(shape.begin() + axis);
  const int64_t inner = volume_from(shape, axis);
  budget.spend(tensor.size());
  std::vector<double> values = allocate(shape, budget);
  for (int64_t index = 0; index < tensor.size(); ++index) {
    values[index / inner / length * inner + index % inner] += tensor[index] / (average ? length : 1);
  }
  return {shape, std::move(values)};
}

Tensor multiply_matrices(const Tensor& a, const Tensor& b, Budget& budget) {
  if (a.shape().size() != 2 || b.shape().size() != 2 || a.shape()[1] != b.shape()[0]) {
    fail("a layer's matrix of shape ", describe(b.shape()), " does not match its input of shape ",
         describe(a.shape()));
  }
  constexpr int kProductsPerValue = 16;  // they cost little beside a value that is stored
  const int64_t depth = b.shape()[0];
  const int64_t width = b.shape()[1];
  budget.spend((Size(a.size()) * width).groups_of(kProductsPerValue) + a.size());
  const Shape shape{a.shape()[0], width};
  std::vector<double> values = allocate(shape, budget);
  for (int64_t index = 0; index < a.size(); ++index) {
    const double factor = a[index];
    const double* from = b.values().data() + index % depth * width;
    double* to = values.data() + index / depth * width;
    for (int64_t column = 0; column < width; ++column) to[column] += factor * from[column];
  }
  return {shape, std::move(values)};
}

}  // namespace dptab::model::graph
