#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace dptab::operators {

enum class Element { float32, float64 };

template <class Real>
concept FloatOrDouble = std::same_as<const Real, const float> || std::same_as<const Real, const double>;

struct Device {
  enum Kind { host, cuda, hip } kind = host;
  int index = 0;

  bool operator==(const Device&) const = default;
};

using Shape = std::vector<int64_t>;

// Borrowed memory, and what its owner claims about it. Nothing is checked until an operator gets it.
// The default tensor is absent: it stands for an argument that an operator does not take.
template <class Void>
struct Tensor {
  Tensor() = default;

  template <FloatOrDouble Real>
  requires std::convertible_to<Real*, Void*> Tensor(std::span<Real> memory, Shape shape, Device device = {})
      : data(memory.data()),
        capacity(std::ssize(memory)),
        element(sizeof(Real) == sizeof(float) ? Element::float32 : Element::float64),
        device(device),
        shape(std::move(shape)) {}

  bool absent() const { return data == nullptr && shape.empty(); }

  Void* data = nullptr;
  int64_t capacity = 0;  // elements that may be touched, from `data` on
  Element element = Element::float64;
  Device device;
  Shape shape;
  Shape strides;  // in elements; empty means row-major
};

using Input = Tensor<const void>;
using Output = Tensor<void>;

}  // namespace dptab::operators
