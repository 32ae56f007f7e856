#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

// Writes and edits TensorFlow graphs.
namespace dptab::test {

using Integers = std::vector<int64_t>;

// Fields of a protocol buffer.
std::string integer_field(int number, int64_t value);
std::string bytes_field(int number, std::string_view bytes);

template <class Number>
std::string raw_bytes(const std::vector<Number>& values) {
  return values.empty()
             ? ""
             : std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number));
}

// Values of attributes. `type` is TensorFlow's data type, and `fields` hold the tensor's numbers.
std::string tensor_setting(int type, const Integers& shape, const std::string& fields);
std::string doubles_setting(const Integers& shape, const std::vector<double>& values);
std::string integers_setting(const Integers& values);
std::string string_setting(std::string_view text);
std::string list_setting(const Integers& values);
std::string real_setting(float value);

struct Operation {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;
  std::map<std::string, std::string> settings;
};

class Draft {
 public:
  Draft() = default;
  explicit Draft(std::string_view bytes);

  std::string bytes() const;

  // These throw if there is no such operation.
  Operation& named(std::string_view name);
  Operation& first(std::string_view op);

  // Returns its name, and makes one up if it has none.
  std::string add(Operation operation);
  std::string add(std::string op, std::vector<std::string> inputs);
  std::string constant(std::string value, std::string name = "");

  // Makes one random change of wiring, operation, attribute or constant.
  void mutate(std::mt19937& random);

 private:
  std::deque<Operation> operations_;
};

}  // namespace dptab::test
