#include "model/formats/graph/probe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>

#include "model/formats/graph/environment.h"

namespace dptab::model::graph {
namespace {

// Stands for the bookkeeping of one operation in the budget.
constexpr int kOperationCost = 16;

using Arguments = std::array<double, 3>;

struct Elementwise {
  size_t operands;
  double (*apply)(const Arguments&);
};

template <ActivationKind kKind>
constexpr Elementwise kActivation = {1, [](const Arguments& x) { return activate<kKind>(x[0], 0.0).value; }};

const Elementwise* find_elementwise(std::string_view op) {
  constexpr Elementwise kSum = {2, [](const Arguments& x) { return x[0] + x[1]; }};
  constexpr Elementwise kChoice = {3, [](const Arguments& x) { return x[0] != 0 ? x[1] : x[2]; }};
  static const std::map<std::string_view, Elementwise> operations = {
      {"Add", kSum},
      {"AddV2", kSum},
      {"BiasAdd", kSum},
      {"Sub", {2, [](const Arguments& x) { return x[0] - x[1]; }}},
      {"Mul", {2, [](const Arguments& x) { return x[0] * x[1]; }}},
      {"RealDiv", {2, [](const Arguments& x) { return x[0] / x[1]; }}},
      {"Pow", {2, [](const Arguments& x) { return std::pow(x[0], x[1]); }}},
      {"Neg", {1, [](const Arguments& x) { return -x[0]; }}},
      {"Maximum", {2, [](const Arguments& x) { return std::max(x[0], x[1]); }}},
      {"Minimum", {2, [](const Arguments& x) { return std::min(x[0], x[1]); }}},
      {"Less", {2, [](const Arguments& x) { return x[0] < x[1] ? 1.0 : 0.0; }}},
      {"GreaterEqual", {2, [](const Arguments& x) { return x[0] >= x[1] ? 1.0 : 0.0; }}},
      {"ZerosLike", {1, [](const Arguments&) { return 0.0; }}},
      {"Select", kChoice},
      {"SelectV2", kChoice},
      {"Tanh", kActivation<ActivationKind::tanh>},
      {"Relu", kActivation<ActivationKind::relu>},
      {"Relu6", kActivation<ActivationKind::relu6>},
      {"Softplus", kActivation<ActivationKind::softplus>},
      {"Sigmoid", kActivation<ActivationKind::sigmoid>},
      {"Gelu", kActivation<ActivationKind::gelu>},
      {"GeluCustom", kActivation<ActivationKind::gelu>},
  };
  const auto found = operations.find(op);
  return found == operations.end() ? nullptr : &found->second;
}

Tensor apply(const Elementwise& operation, std::vector<Tensor> inputs, Budget& budget) {
  require_length(inputs.size(), operation.operands, "the list of operands");
  Shape shape;
  for (const Tensor& input : inputs) shape = common_shape(shape, input.shape());
  for (Tensor& input : inputs) input = broadcast(input, shape, budget);
  std::vector<double> values = allocate(shape, budget);
  Arguments operands{};
  for (int64_t index = 0; index < std::ssize(values); ++index) {
    for (size_t operand = 0; operand < inputs.size(); ++operand) operands[operand] = inputs[operand][index];
    values[index] = operation.apply(operands);
  }
  return {shape, std::move(values)};
}

// Python's x[a:b, c, None], without steps.
Tensor strided_slice(const Node& node, const Tensor& tensor, const Shape& first, const Shape& last,
                     const Shape& steps, Budget& budget) {
  const bool plain =
      first.size() <= kMaxRank && last.size() == first.size() && steps == Shape(first.size(), 1);
  require(plain && node.integer("ellipsis_mask") == 0, "slices with steps or an ellipsis are not supported");
  Shape begin(tensor.shape().size());
  Shape extents = tensor.shape();
  Shape shape;
  size_t axis = 0;
  for (size_t item = 0; item < first.size(); ++item) {
    const auto marked = [&](std::string_view mask) { return (node.integer(mask) >> item & 1) != 0; };
    if (marked("new_axis_mask")) {
      shape.push_back(1);
      continue;
    }
    require(axis < extents.size(), "a slice has too many indices");
    const int64_t length = extents[axis];
    const auto place = [&](int64_t index) {
      return std::clamp<int64_t>(index < 0 ? index + length : index, 0, length);
    };
    begin[axis] = marked("begin_mask") ? 0 : place(first[item]);
    if (marked("shrink_axis_mask")) {
      extents[axis] = 1;
    } else {
      extents[axis] = std::max<int64_t>((marked("end_mask") ? length : place(last[item])) - begin[axis], 0);
      shape.push_back(extents[axis]);
    }
    ++axis;
  }
  shape.insert(shape.end(), extents.begin() + static_cast<int64_t>(axis), extents.end());
  return slice(tensor, begin, extents, budget).reshaped(shape);
}

Tensor one_hot(const Tensor& indices, int64_t depth, double on, double off, Budget& budget) {
  Shape shape = indices.shape();
  shape.push_back(depth);
  std::vector<double> values = allocate(shape, budget);
  for (int64_t index = 0; index < std::ssize(values); ++index) {
    values[index] = indices[index / depth] == static_cast<double>(index % depth) ? on : off;
  }
  return {shape, std::move(values)};
}

// Nothing if the operation is unknown. Casts keep their values: rounding to float32 would only add noise.
std::optional<Tensor> rearrange(const Node& node, std::vector<Tensor> inputs, Budget& budget) {
  const std::string_view op = node.op;
  const auto in = [&](size_t index) -> const Tensor& {
    require(index < inputs.size(), "it has only ", inputs.size(), " inputs");
    return inputs[index];
  };
  const auto list = [&](size_t index) {
    require(in(index).size() <= static_cast<int64_t>(kMaxRank), "a shape has ", in(index).size(), " entries");
    return in(index).integers();
  };
  if (op == "Identity" || op == "Cast") return in(0);
  if (op == "Reshape") return in(0).reshaped(list(1));
  if (op == "ExpandDims") return in(0).with_new_axis(in(1).integer());
  if (op == "Slice") return slice(in(0), list(1), list(2), budget);
  if (op == "StridedSlice") return strided_slice(node, in(0), list(1), list(2), list(3), budget);
  if (op == "Tile") return tile(in(0), list(1), budget);
  if (op == "Fill") return broadcast(in(1), list(0), budget);
  if (op == "GatherV2" && in(2).integer() == 0 && node.integer("batch_dims") == 0) {
    return gather_rows(in(0), in(1), budget);
  }
  if (op == "OneHot") return one_hot(in(0), in(1).integer(), in(2).scalar(), in(3).scalar(), budget);
  if ((op == "Sum" || op == "Mean") && !node.flag("keep_dims")) {
    return reduce(in(0), in(1).integer(), op == "Mean", budget);
  }
  if (op == "MatMul" && !node.flag("transpose_a") && !node.flag("transpose_b")) {
    return multiply_matrices(in(0), in(1), budget);
  }
  if (op == "Pack") {
    const int64_t axis = node.integer("axis");
    for (Tensor& input : inputs) input = input.with_new_axis(axis);
    return concatenate(inputs, axis, budget);
  }
  if (op == "ConcatV2" && !inputs.empty()) {
    const int64_t axis = inputs.back().integer();
    inputs.pop_back();
    return concatenate(inputs, axis, budget);
  }
  return std::nullopt;
}

bool is_supplied(const Node& node) {
  return node.op == "Placeholder" || node.op == "Shape" || Layout::describes(node);
}

}  // namespace

bool is_elementwise(const Node& node) { return find_elementwise(node.op) != nullptr; }

void Probe::aim(int center, int pass) {
  center_ = center;
  pass_ = pass;
  aimed_.clear();
}

// The frame is the centre followed by one ghost of each type.
Tensor Probe::supply(const Node& node) const {
  // Graphs ask only for a leading extent, which counts frames or atoms.
  if (node.op == "Shape") return {{1}, {1}};
  if (node.is_placeholder("t_natoms")) {
    std::vector<double> counts = allocate({types_ + 2}, budget_);  // local, all, and local by type
    counts[0] = counts[2 + center_] = 1;
    counts[1] = types_ + 1;
    return {{-1}, std::move(counts)};
  }
  if (node.is_placeholder("t_type")) {
    std::vector<double> types = allocate({types_ + 1}, budget_);
    std::iota(types.begin(), types.end(), -1);
    types[0] = center_;
    return {{-1}, std::move(types)};
  }
  constexpr int kIndexPort = 3;
  constexpr int kTypePort = 4;
  if (node.port != kIndexPort && node.port != kTypePort) unexpected(node, "a list of neighbours");
  const Layout layout(node, types_);
  std::vector<double> neighbors = allocate({std::ssize(layout.blocks)}, budget_);
  for (int slot = 0; slot < std::ssize(neighbors); ++slot) {
    const int type = layout.occupant(slot, pass_);
    neighbors[slot] = node.port == kTypePort ? type : (type == types_ ? -1 : type + 1);
  }
  return {{1, -1}, std::move(neighbors)};
}

Tensor Probe::compute(const Node& node, const std::vector<Tensor>& inputs) const {
  budget_.spend(Size(kOperationCost) * (inputs.size() + 1));
  if (is_supplied(node)) return supply(node);
  std::optional<Tensor> result;
  try {
    if (node.op == "Const") return node.numbers(budget_);
    if (const Elementwise* operation = find_elementwise(node.op)) return apply(*operation, inputs, budget_);
    result = rearrange(node, inputs, budget_);
  } catch (const Error& error) {
    fail(node.label(), ": ", error.what());
  }
  if (!result) unexpected(node, "arithmetic on weights, types or sizes");
  return *result;
}

const Tensor& Probe::value(const Node& node) {
  if (node.live()) unexpected(node, "a value that is independent of positions and parameters");
  Values& values = node.on_types ? aimed_ : constants_;
  if (const auto known = values.find(&node); known != values.end()) return known->second;
  std::vector<Tensor> inputs;
  if (!is_supplied(node)) {
    for (const Node* input : node.inputs) inputs.push_back(value(*input));
  }
  return values.emplace(&node, compute(node, inputs)).first->second;
}

const Tensor& Probe::constant(const Node& node) {
  if (node.on_types) unexpected(node, "a constant");
  return value(node);
}

Tensor Probe::response(const Node& to, const Node& from, const Tensor& samples) {
  budget_.spend(kOperationCost);
  if (&to == &from) return samples;
  if (!to.live()) {
    if (constant(to).size() != 1) unexpected(to, "a scalar");
    return constant(to).reshaped({});
  }
  if (to.op == "Identity" || to.op == "Cast" || to.op == "Reshape")
    return response(to.input(0), from, samples);
  if (!is_elementwise(to)) unexpected(to, "a function of one value");
  std::vector<Tensor> inputs;
  inputs.reserve(to.inputs.size());
  for (const Node* input : to.inputs) inputs.push_back(response(*input, from, samples));
  return compute(to, inputs);
}

}  // namespace dptab::model::graph
