#include "model/compile/archive.h"

#include <cstring>
#include <type_traits>

namespace dptab::model {
namespace {

template <class T>
constexpr bool kIsVector = false;
template <class T>
constexpr bool kIsVector<std::vector<T>> = true;

// Hands every byte of `value` to `copy`, which reads or writes it. The bindings name every field, so a new
// field does not compile until it is listed here.
template <class Copy, class T>
void visit(Copy& copy, T& value) {
  using Plain = std::remove_const_t<T>;
  const auto each = [&](auto&... fields) { (visit(copy, fields), ...); };
  if constexpr (std::is_same_v<Plain, std::optional<ShortRange>>) {
    bool present = value.has_value();
    each(present);
    if constexpr (!std::is_const_v<T>) {
      if (present) value.emplace();
    }
    if (present) each(*value);
  } else if constexpr (kIsVector<Plain>) {
    size_t size = value.size();
    each(size);
    if constexpr (!std::is_const_v<T>) value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename Plain::value_type>) {
      if (size > 0) copy(value.data(), size * sizeof(value[0]));
    } else {
      for (auto& item : value) each(item);
    }
  } else if constexpr (std::is_trivially_copyable_v<Plain>) {
    copy(&value, sizeof(value));
  } else if constexpr (std::is_same_v<Plain, Table>) {
    auto& [knots, coefficients] = value;
    each(knots, coefficients);
  } else if constexpr (std::is_same_v<Plain, Matrix> || std::is_same_v<Plain, Selection> ||
                       std::is_same_v<Plain, Recipe>) {
    auto& [a, b, c] = value;
    each(a, b, c);
  } else if constexpr (std::is_same_v<Plain, Element> || std::is_same_v<Plain, Part>) {
    auto& [a, b, c, d] = value;
    each(a, b, c, d);
  } else if constexpr (std::is_same_v<Plain, Layer>) {
    auto& [a, b, c, d, e] = value;
    each(a, b, c, d, e);
  } else if constexpr (std::is_same_v<Plain, ShortRange>) {
    auto& [a, b, c, d, e, f, g, h] = value;
    each(a, b, c, d, e, f, g, h);
  } else {
    static_assert(std::is_same_v<Plain, Term>);
    auto& [a, b, c, d, e, f, g, h, i, j, k] = value;
    each(a, b, c, d, e, f, g, h, i, j, k);
  }
}

}  // namespace

std::string to_bytes(const Element& element) {
  std::string bytes;
  auto write = [&](const void* data, size_t size) { bytes.append(static_cast<const char*>(data), size); };
  visit(write, element);
  return bytes;
}

Element from_bytes(std::string_view bytes) {
  Element element;
  auto read = [&](void* data, size_t size) {
    require(size <= bytes.size(), "the tables from another rank are cut short");
    std::memcpy(data, bytes.data(), size);
    bytes.remove_prefix(size);
  };
  visit(read, element);
  return element;
}

}  // namespace dptab::model
