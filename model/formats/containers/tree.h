#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kernels/error.h"

namespace dptab::model {

// Row-major; there are as many values as the shape says.
struct Array {
  std::vector<int64_t> shape;
  std::vector<double> values;
  bool single = false;  // stored as float32
};

// What YAML, JSON, HDF5 and pickle files hold. Copies share their contents. A list or map cannot change
// once it is inside another, so there are no cycles, and nesting is within limits::kNesting.
class Tree {
 public:
  using List = std::vector<Tree>;
  using Map = std::map<std::string, Tree, std::less<>>;

  Tree() = default;
  explicit Tree(bool flag) : value_(flag) {}
  explicit Tree(double number) : value_(number) {}
  explicit Tree(std::string text);
  explicit Tree(const char* text) : Tree(std::string(text)) {}
  explicit Tree(Array array);
  static Tree list(List items = {});
  static Tree map(std::initializer_list<Map::value_type> entries = {});

  void append(Tree item);
  void set(const std::string& key, Tree item);

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  // Each is null if the tree is something else.
  const bool* flag() const { return std::get_if<bool>(&value_); }
  const double* number() const { return std::get_if<double>(&value_); }
  const std::string* text() const;
  const Array* array() const;
  const List* items() const;
  const Map* entries() const;

  // Throws if, with all that is shared written out, the tree would dwarf a source of so many bytes.
  void require_in_proportion(int64_t bytes) const;

 private:
  struct Node;
  Node* node() const;
  void adopt(const Tree& child);

  std::variant<std::monostate, bool, double, std::shared_ptr<Node>> value_;
};

// A decimal number in any of YAML's, JSON's or Python's spellings.
std::optional<double> parse_number(std::string_view text);

// Text from a file, made fit for a one-line message.
std::string excerpt(std::string_view text);

// A place in a tree. Reading it as what it is not gives an Error that names the place.
class Field {
 public:
  explicit Field(Tree tree, std::string path = "") : tree_(std::move(tree)), path_(std::move(path)) {}

  // False if it is null or missing.
  explicit operator bool() const { return !tree_.is_null(); }
  const Tree& tree() const { return tree_; }

  // The fields of a missing map are missing too.
  Field operator[](std::string_view key) const;
  const Tree::Map& entries() const;
  std::vector<Field> items() const;
  std::vector<Field> items_or_none() const { return *this ? items() : std::vector<Field>(); }

  bool flag() const;
  bool flag_or(bool otherwise) const { return *this ? flag() : otherwise; }
  double number() const;
  double number_or(double otherwise) const { return *this ? number() : otherwise; }
  int integer(int least, int most) const;
  const std::string& text() const;
  bool is(std::string_view text) const { return tree_.text() != nullptr && *tree_.text() == text; }
  // From an array, a number, or nested lists of numbers.
  Array array() const;
  // The same, in any shape that has so many values.
  std::vector<double> values(int64_t count) const;

  template <class... Pieces>
  void require(bool holds, const Pieces&... pieces) const {
    if (!holds) fail(path_.empty() ? "the file's content" : path_, " ", pieces...);
  }

 private:
  template <class Value>
  const Value& expect(const Value* value, std::string_view kind) const;
  void flatten(const Tree& part, size_t depth, Array& result) const;

  Tree tree_;
  std::string path_;
};

}  // namespace dptab::model
