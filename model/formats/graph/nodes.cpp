#include "model/formats/graph/nodes.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "model/formats/graph/wire.h"

namespace dptab::model::graph {
namespace {

static_assert(std::endian::native == std::endian::little);

// Field numbers of TensorFlow's messages.
enum GraphField { kNode = 1, kLibrary = 2 };
enum NodeField { kName = 1, kOp = 2, kInput = 3, kSetting = 5 };
enum EntryField { kKey = 1, kValue = 2 };
enum SettingField { kList = 1, kText = 2, kInteger = 3, kReal = 4, kFlag = 5, kDataType = 6, kTensor = 8 };
enum TensorField { kType = 1, kShape = 2, kContent = 4, kFloats = 5, kDoubles = 6, kStrings = 8 };
enum IntegerField { kInts = 7, kLongs = 10, kBools = 11 };
enum ShapeField { kDimension = 2, kExtent = 1 };

enum DataType { kFloat = 1, kDouble = 2, kInt32 = 3, kInt64 = 9, kBool = 10 };

constexpr size_t kMaxSettings = 64;
constexpr size_t kMaxSettingBytes = 4096;  // other than a tensor

int64_t integer_or_zero(std::string_view bytes) { return bytes.empty() ? 0 : integer_in(bytes); }

std::string_view setting(const Node& node, std::string_view key, SettingField kind) {
  const auto found = node.settings.find(key);
  if (found == node.settings.end()) return {};
  if (kind != kTensor && found->second.size() > kMaxSettingBytes) {
    damaged(node.label(), " has a setting of ", found->second.size(), " bytes");
  }
  return field(found->second, kind);
}

std::string_view tensor_of(const Node& node) {
  if (node.op != "Const") unexpected(node, "a constant");
  return setting(node, "value", kTensor);
}

template <class Stored>
void append_fixed(std::string_view bytes, std::vector<double>& values) {
  if (bytes.size() % sizeof(Stored) != 0) damaged("a tensor's bytes end inside a number");
  const size_t start = values.size();
  values.resize(start + bytes.size() / sizeof(Stored));
  for (size_t index = start; index < values.size(); ++index) {
    Stored value;
    std::memcpy(&value, bytes.data() + (index - start) * sizeof(Stored), sizeof(Stored));
    values[index] = static_cast<double>(value);
  }
}

// Numbers lie either in raw content or in a list of their own type.
template <class Stored>
std::vector<double> stored_values(std::string_view tensor, int64_t list) {
  std::vector<double> values;
  for_each_field(tensor, [&](int64_t number, std::string_view bytes) {
    if (number == kContent || (number == list && std::is_floating_point_v<Stored>)) {
      append_fixed<Stored>(bytes, values);
    } else if (number == list) {
      while (!bytes.empty()) values.push_back(static_cast<double>(take_integer(bytes)));
    }
  });
  return values;
}

std::vector<double> stored_values(std::string_view tensor) {
  switch (const int64_t type = integer_or_zero(field(tensor, kType))) {
    case kFloat:
      return stored_values<float>(tensor, kFloats);
    case kDouble:
      return stored_values<double>(tensor, kDoubles);
    case kInt32:
      return stored_values<int32_t>(tensor, kInts);
    case kInt64:
      return stored_values<int64_t>(tensor, kLongs);
    case kBool:
      return stored_values<uint8_t>(tensor, kBools);
    default:
      fail("its numbers have TensorFlow's data type ", type,
           ", which is not supported; a model's precision must be float64 or float32");
  }
}

Shape declared_shape(std::string_view tensor) {
  Shape shape;
  for_each_field(field(tensor, kShape), [&](int64_t number, std::string_view dimension) {
    if (number != kDimension) return;
    if (shape.size() == kMaxRank) damaged("a tensor has more than ", kMaxRank, " dimensions");
    shape.push_back(integer_or_zero(field(dimension, kExtent)));
  });
  return shape;
}

// Fills in all but the links, and returns the references to its inputs.
[[gnu::noinline]] std::vector<std::string_view> decode(std::string_view message, Node& node) {
  std::vector<std::string_view> references;
  for_each_field(message, [&](int64_t number, std::string_view bytes) {
    if (number == kOp) node.op = bytes;
    if (number == kInput && !bytes.starts_with('^')) references.push_back(bytes);
    if (number == kSetting) node.settings[field(bytes, kKey)] = field(bytes, kValue);
    if (node.settings.size() > kMaxSettings) damaged(node.label(), " has over ", kMaxSettings, " settings");
  });
  return references;
}

[[gnu::noinline]] void find_dependencies(Node& node) {
  for (const Node* input : node.inputs) {
    node.height = std::max(node.height, input->height + 1);
    node.on_types |= input->on_types;
    node.on_positions |= input->on_positions;
    node.on_parameters |= input->on_parameters;
  }
  if (node.op == "Placeholder") {
    node.on_types = node.name == "t_type" || node.name == "t_natoms";
    node.on_parameters = node.name == "t_fparam" || node.name == "t_aparam";
    node.on_positions = !node.on_types && !node.on_parameters;
  }
  // The probe supplies shapes and neighbour lists, so these do not need the positions.
  if (node.op == "Shape" || (node.op.starts_with("ProdEnvMat") && node.port >= 3)) {
    node.on_positions = node.on_parameters = false;
  }
}

// "name" or "name:port".
[[gnu::noinline]] std::pair<std::string_view, int> split_reference(std::string_view reference) {
  const size_t colon = reference.rfind(':');
  if (colon == std::string_view::npos) return {reference, 0};
  int port = -1;
  const char* end = reference.data() + reference.size();
  if (std::from_chars(reference.data() + colon + 1, end, port).ptr != end || port < 0) {
    damaged("an input is named ", printable(reference));
  }
  return {reference.substr(0, colon), port};
}

[[noreturn, gnu::noinline]] void bad_link(std::string_view name, std::string_view problem) {
  damaged("node ", printable(name), problem);
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr size_t kLongest = 100;
  std::string result(text.substr(0, kLongest));
  std::replace_if(
      result.begin(), result.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + result + (text.size() > kLongest ? "...'" : "'");
}

std::string Node::label() const { return "node " + printable(name); }

void unexpected(const Node& node, std::string_view expected) {
  fail(node.label(), " (operation ", printable(node.op), ") is not supported where ", expected,
       " is expected. The model is of a kind that dptab cannot evaluate, or the file is damaged");
}

const Node& Node::input(size_t index) const {
  if (index >= inputs.size())
    damaged(label(), " has ", inputs.size(), " inputs, expected at least ", index + 1);
  return *inputs[index];
}

int64_t Node::integer(std::string_view key) const { return integer_or_zero(setting(*this, key, kInteger)); }
bool Node::flag(std::string_view key) const { return integer_or_zero(setting(*this, key, kFlag)) != 0; }
std::string_view Node::text(std::string_view key) const { return setting(*this, key, kText); }

Shape Node::integers(std::string_view key) const {
  Shape values;
  for_each_field(setting(*this, key, kList), [&](int64_t number, std::string_view bytes) {
    while (number == kInteger && !bytes.empty()) values.push_back(take_integer(bytes));
  });
  return values;
}

float Node::real(std::string_view key) const {
  std::vector<double> values;
  append_fixed<float>(setting(*this, key, kReal), values);
  if (values.size() != 1) damaged(label(), " lacks its setting ", key);
  return static_cast<float>(values.front());
}

Tensor Node::numbers(Budget& budget) const {
  const std::string_view tensor = tensor_of(*this);
  const Shape shape = declared_shape(tensor);
  const Size declared = volume(shape);
  std::vector<double> values = stored_values(tensor);
  // A list may stop early, and then its last value fills the rest. Raw content may not.
  const bool fills = field(tensor, kContent).empty();
  if (!budget.allows_tensor(declared) || declared.get() < std::ssize(values) ||
      (declared.get() > std::ssize(values) && !fills)) {
    damaged("a tensor declares the shape ", describe(shape), " but holds ", values.size(), " values");
  }
  budget.spend(declared);
  values.resize(declared.get(), values.empty() ? 0 : values.back());
  return {shape, std::move(values)};
}

std::string_view Node::string() const { return field(tensor_of(*this), kStrings); }

bool Node::computes_in_single_precision() const {
  return integer_or_zero(setting(*this, "T", kDataType)) == kFloat;
}

Graph::Graph(std::string_view bytes) : budget_(bytes.size()) {
  // A checkpoint's file has one header where a graph has its nodes, and then a graph as its second field.
  int64_t nodes = 0;
  for_each_field(bytes, [&](int64_t number, std::string_view) { nodes += number == kNode; });
  require(nodes != 1 || field(bytes, kLibrary).empty(),
          "this is the graph of a training checkpoint, which holds no weights. Make a model with "
          "`dp freeze -o model.pb`");
  for_each_field(bytes, [&](int64_t number, std::string_view message) {
    if (number != kNode) return;
    const std::string_view name = field(message, kName);
    if (!encoded_.emplace(name, message).second) bad_link(name, " occurs twice");
  });
}

const Node* Graph::find(std::string_view name) { return encoded_.contains(name) ? &link(name, 0) : nullptr; }

bool Graph::has_name_starting(std::string_view prefix) const {
  const auto next = encoded_.lower_bound(prefix);
  return next != encoded_.end() && next->first.starts_with(prefix);
}

const Node& Graph::link(std::string_view reference, int depth) {
  const std::pair<std::string_view, int> key = split_reference(reference);
  const auto [entry, is_new] = linked_.try_emplace(key, nullptr);
  if (is_new) {
    const auto message = encoded_.find(key.first);
    if (message == encoded_.end()) bad_link(key.first, " is missing");
    budget_.spend(message->second.size());
    Node& node = nodes_.emplace_back();
    std::tie(node.name, node.port) = key;
    if (depth <= kMaxHeight) {
      for (const std::string_view input : decode(message->second, node))
        node.inputs.push_back(&link(input, depth + 1));
    }
    find_dependencies(node);
    entry->second = &node;
  }
  if (entry->second == nullptr) bad_link(key.first, " depends on itself");
  if (depth + entry->second->height > kMaxHeight)
    bad_link(key.first, " is in too deep a chain of operations");
  return *entry->second;
}

}  // namespace dptab::model::graph
