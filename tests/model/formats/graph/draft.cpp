#include "tests/model/formats/graph/draft.h"

#include <algorithm>
#include <array>
#include <limits>

#include "model/formats/graph/wire.h"

namespace dptab::test {
namespace {

using model::graph::field;
using model::graph::for_each_field;

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

template <class Items>
auto& any_of(Items& items, std::mt19937& random) {
  return *std::next(items.begin(), static_cast<int64_t>(random() % items.size()));
}

Integers awkward_integers(std::mt19937& random) {
  constexpr std::array<int64_t, 16> kValues = {-2, -1, -1, 0, 0,  0,   1,     1,
                                               1,  2,  3,  4, 26, 257, 65537, INT32_MAX};
  Integers values(random() % 4);
  for (int64_t& value : values) value = any_of(kValues, random);
  return values;
}

std::string awkward_setting(std::mt19937& random) {
  constexpr std::array kValues = {0.0, 1.0, -1.0, 0.5, 1e300, std::numeric_limits<double>::quiet_NaN()};
  const double value = any_of(kValues, random);
  const std::string fill = bytes_field(6, raw_bytes(std::vector{value}));
  const std::string list = list_setting(awkward_integers(random));
  const std::string number = integer_field(3, static_cast<int64_t>(random() % 9) - 2);
  const std::string tensor = random() % 2 == 0 ? tensor_setting(2, awkward_integers(random), fill)
                                               : integers_setting(awkward_integers(random));
  // All kinds at once, so that it suits any attribute.
  return tensor + list + number + real_setting(static_cast<float>(std::min(value, 1e30))) +
         integer_field(5, value > 0);
}

}  // namespace

std::string integer_field(int number, int64_t value) { return varint(number << 3) + varint(value); }

std::string bytes_field(int number, std::string_view bytes) {
  return (varint(number << 3 | 2) + varint(bytes.size())).append(bytes);
}

std::string tensor_setting(int type, const Integers& shape, const std::string& fields) {
  std::string dimensions;
  for (const int64_t extent : shape) dimensions += bytes_field(2, integer_field(1, extent));
  return bytes_field(8, integer_field(1, type) + bytes_field(2, dimensions) + fields);
}

std::string doubles_setting(const Integers& shape, const std::vector<double>& values) {
  return tensor_setting(2, shape, bytes_field(4, raw_bytes(values)));
}

std::string integers_setting(const Integers& values) {
  return tensor_setting(9, {std::ssize(values)}, bytes_field(4, raw_bytes(values)));
}

std::string string_setting(std::string_view text) { return tensor_setting(7, {}, bytes_field(8, text)); }

std::string list_setting(const Integers& values) {
  std::string list;
  for (const int64_t value : values) list += integer_field(3, value);
  return bytes_field(1, list);
}

std::string real_setting(float value) { return varint(4 << 3 | 5) + raw_bytes(std::vector{value}); }

Draft::Draft(std::string_view bytes) {
  for_each_field(bytes, [&](int64_t kind, std::string_view node) {
    if (kind != 1) return;
    Operation& operation = operations_.emplace_back();
    for_each_field(node, [&](int64_t number, std::string_view text) {
      if (number == 1) operation.name = text;
      if (number == 2) operation.op = text;
      if (number == 3) operation.inputs.emplace_back(text);
      if (number == 5) operation.settings[std::string(field(text, 1))] = field(text, 2);
    });
  });
}

std::string Draft::bytes() const {
  std::string graph;
  for (const Operation& operation : operations_) {
    std::string node = bytes_field(1, operation.name) + bytes_field(2, operation.op);
    for (const std::string& input : operation.inputs) node += bytes_field(3, input);
    for (const auto& [key, value] : operation.settings)
      node += bytes_field(5, bytes_field(1, key) + bytes_field(2, value));
    graph += bytes_field(1, node);
  }
  return graph;
}

Operation& Draft::named(std::string_view name) {
  for (Operation& operation : operations_) {
    if (operation.name == name) return operation;
  }
  fail("the draft has no node ", name);
}

Operation& Draft::first(std::string_view op) {
  for (Operation& operation : operations_) {
    if (operation.op == op) return operation;
  }
  fail("the draft has no operation ", op);
}

std::string Draft::add(Operation operation) {
  if (operation.name.empty()) operation.name = "added_" + std::to_string(operations_.size());
  return operations_.emplace_back(std::move(operation)).name;
}

std::string Draft::add(std::string op, std::vector<std::string> inputs) {
  return add({.op = std::move(op), .inputs = std::move(inputs)});
}

std::string Draft::constant(std::string value, std::string name) {
  return add({.name = std::move(name), .op = "Const", .settings = {{"value", std::move(value)}}});
}

void Draft::mutate(std::mt19937& random) {
  require(!operations_.empty(), "the draft is empty");
  const size_t place = random() % operations_.size();
  Operation& target = operations_[place];
  // Nodes come after their inputs, so an earlier one seldom makes a cycle.
  const Operation other =
      operations_[random() % 8 == 0 ? random() % operations_.size() : random() % (place + 1)];
  if (target.inputs.empty() || random() % 8 == 0) {
    if (target.settings.empty()) return;
    auto& [key, value] = any_of(target.settings, random);
    (target.op == "Const" ? target.settings["value"] : value) =
        other.settings.contains(key) && random() % 2 == 0 ? other.settings.at(key) : awkward_setting(random);
    return;
  }
  std::string& input = any_of(target.inputs, random);
  switch (random() % 8) {
    case 0:
      target.op = other.op;
      break;
    case 1:
      target.inputs.pop_back();
      break;
    case 2:
      target.inputs.insert(target.inputs.begin(), other.name);
      break;
    case 3:
      std::swap(input, target.inputs.front());
      break;
    case 4: {  // another operation in between
      Operation between = other;
      between.name.clear();
      if (!between.inputs.empty()) between.inputs.front() = input;
      input = add(between);
      break;
    }
    case 5:
      input += ":" + std::to_string(random() % 6);
      break;
    default:
      input = other.name;
  }
}

}  // namespace dptab::test
