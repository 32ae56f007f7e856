#include "model/formats/containers/tree.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "kernels/limits.h"

namespace dptab::model {

struct Tree::Node {
  std::variant<std::string, Array, List, Map> content;
  double expanded_size = 1;  // in values; a double, since sharing can make it astronomical
  int depth = 0;
  bool sealed = false;
};

Tree::Tree(std::string text) {
  const double size = 1 + static_cast<double>(text.size()) / 8;
  value_ = std::make_shared<Node>(Node{std::move(text), size});
}

Tree::Tree(Array array) {
  const auto size = static_cast<double>(1 + array.values.size());
  value_ = std::make_shared<Node>(Node{std::move(array), size});
}

Tree Tree::list(List items) {
  Tree tree;
  tree.value_ = std::make_shared<Node>(Node{std::move(items)});
  for (const Tree& item : *tree.items()) tree.adopt(item);
  return tree;
}

Tree Tree::map(std::initializer_list<Map::value_type> entries) {
  Tree tree;
  tree.value_ = std::make_shared<Node>(Node{Map()});
  for (const auto& [key, item] : entries) tree.set(key, item);
  return tree;
}

Tree::Node* Tree::node() const {
  const auto* node = std::get_if<std::shared_ptr<Node>>(&value_);
  return node != nullptr ? node->get() : nullptr;
}

const std::string* Tree::text() const {
  return node() ? std::get_if<std::string>(&node()->content) : nullptr;
}
const Array* Tree::array() const { return node() ? std::get_if<Array>(&node()->content) : nullptr; }
const Tree::List* Tree::items() const { return node() ? std::get_if<List>(&node()->content) : nullptr; }
const Tree::Map* Tree::entries() const { return node() ? std::get_if<Map>(&node()->content) : nullptr; }

void Tree::adopt(const Tree& child) {
  Node& parent = *node();
  Node* inner = child.node();
  if (inner != nullptr) inner->sealed = true;
  require(!parent.sealed, "a list or map refers to itself. The file is damaged");
  parent.expanded_size += inner != nullptr ? inner->expanded_size : 1;
  parent.depth = std::max(parent.depth, 1 + (inner != nullptr ? inner->depth : 0));
  require(parent.depth <= limits::kNesting, "the nesting is deeper than the limit of ", limits::kNesting);
}

void Tree::append(Tree item) {
  require(items() != nullptr, "an item is added to what is not a list. The file is damaged");
  adopt(item);
  std::get<List>(node()->content).push_back(std::move(item));
}

void Tree::set(const std::string& key, Tree item) {
  require(entries() != nullptr, "a key is added to what is not a map. The file is damaged");
  adopt(item);
  node()->expanded_size += static_cast<double>(key.size()) / 8;
  if (!std::get<Map>(node()->content).emplace(key, std::move(item)).second) {
    fail("the key ", excerpt(key), " is given twice");
  }
}

void Tree::require_in_proportion(int64_t bytes) const {
  const double most = 4 * static_cast<double>(bytes) + 1e6;
  require(node() == nullptr || node()->expanded_size <= most,
          "aliases or references expand the content to more than ", most, " values");
}

std::optional<double> parse_number(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  // from_chars would take words such as Inf too.
  if (!text.empty() && (text[0] == '.' || (text[0] >= '0' && text[0] <= '9'))) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc() && end == text.data() + text.size()) return sign * value;
    if (error == std::errc() && *end == '_') {
      std::string ungrouped(text);
      std::erase(ungrouped, '_');
      return parse_number((sign < 0 ? "-" : "") + ungrouped);
    }
  }
  if (text == ".inf" || text == ".Inf" || text == ".INF" || text == "Infinity") {
    return sign * std::numeric_limits<double>::infinity();
  }
  if (text == ".nan" || text == ".NaN" || text == ".NAN" || text == "NaN") return std::nan("");
  return std::nullopt;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 80;
  std::string shown(text.substr(0, kLongest));
  std::replace_if(
      shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + shown + (text.size() > kLongest ? "...'" : "'");
}

namespace {

std::string describe(const Tree& tree) {
  if (tree.flag() != nullptr) return *tree.flag() ? "true" : "false";
  if (tree.number() != nullptr) return concat(*tree.number());
  if (tree.text() != nullptr) return excerpt(*tree.text());
  if (tree.array() != nullptr) return "an array";
  return tree.items() != nullptr ? "a list" : "a map";
}

}  // namespace

template <class Value>
const Value& Field::expect(const Value* value, std::string_view kind) const {
  require(!tree_.is_null(), "is missing. The file is incomplete or damaged");
  if (value == nullptr) require(false, "is ", describe(tree_), ", expected ", kind);
  return *value;
}

Field Field::operator[](std::string_view key) const {
  std::string path = path_.empty() ? "" : path_ + ".";
  path += key;
  if (!*this) return Field(Tree(), std::move(path));
  const auto found = entries().find(key);
  return Field(found == entries().end() ? Tree() : found->second, std::move(path));
}

const Tree::Map& Field::entries() const { return expect(tree_.entries(), "a map"); }
const std::string& Field::text() const { return expect(tree_.text(), "text"); }

std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  for (const Tree& item : expect(tree_.items(), "a list")) {
    fields.emplace_back(item, path_ + "[" + std::to_string(fields.size()) + "]");
  }
  return fields;
}

bool Field::flag() const {
  // YAML 1.1's other words stay text until a flag is asked for, because No is also an element.
  for (const char* word : {"yes", "Yes", "YES", "on", "On", "ON"}) {
    if (is(word)) return true;
  }
  for (const char* word : {"no", "No", "NO", "off", "Off", "OFF"}) {
    if (is(word)) return false;
  }
  if (tree_.number() != nullptr) return integer(0, 1) == 1;
  return expect(tree_.flag(), "true or false");
}

double Field::number() const {
  // Tools that follow YAML 1.1 take 1e-5 for text, and quote it when they save.
  if (const auto spelled = tree_.text() != nullptr ? parse_number(*tree_.text()) : std::nullopt)
    return *spelled;
  if (tree_.array() != nullptr && tree_.array()->values.size() == 1) return tree_.array()->values[0];
  return expect(tree_.number(), "a number");
}

int Field::integer(int least, int most) const {
  const double value = number();
  require(value >= least && value <= most && value == std::floor(value), "is ", value,
          ", expected a whole number from ", least, " to ", most);
  return static_cast<int>(value);
}

void Field::flatten(const Tree& part, size_t depth, Array& result) const {
  const Tree::List* list = part.items();
  const bool regular = depth == result.shape.size()
                           ? list == nullptr
                           : list != nullptr && std::ssize(*list) == result.shape[depth];
  require(regular, "has rows of different lengths. The file is incomplete or damaged");
  if (list == nullptr) {
    result.values.push_back(part.number() != nullptr ? *part.number()
                                                     : Field(part, "a number in " + path_).number());
    return;
  }
  for (const Tree& item : *list) flatten(item, depth + 1, result);
}

Array Field::array() const {
  if (tree_.array() != nullptr) return *tree_.array();
  if (tree_.items() == nullptr) return {{}, {number()}};
  Array result;
  for (const Tree::List* list = tree_.items(); list != nullptr; list = list->front().items()) {
    result.shape.push_back(std::ssize(*list));
    if (list->empty()) break;
  }
  flatten(tree_, 0, result);
  return result;
}

std::vector<double> Field::values(int64_t count) const {
  Array all = array();
  require(std::ssize(all.values) == count, "has ", all.values.size(), " values, expected ", count);
  return std::move(all.values);
}

}  // namespace dptab::model
