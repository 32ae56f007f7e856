#include "model/formats/graph/wiring.h"

#include <algorithm>
#include <cmath>

#include "kernels/matrix.h"

namespace dptab::model::graph {
namespace {

// Stands in the budget for a step along a chain of nodes.
int64_t step_cost(const Node& from, const Node& to) {
  return 8 + from.height - to.height + std::ssize(to.inputs);
}

// Branches for other types end in a reshape to no atoms, or in a concatenation of such.
bool is_empty(Probe& probe, const Node& node) {
  probe.budget().spend(step_cost(node, node));
  if (node.op == "Identity" || node.op == "Cast") return is_empty(probe, node.input(0));
  if (node.op == "Reshape") {
    const Tensor& shape = probe.value(node.input(1));
    probe.budget().spend(shape.size());
    return std::find(shape.values().begin(), shape.values().end(), 0) != shape.values().end();
  }
  return node.op == "ConcatV2" && !node.inputs.empty() &&
         std::all_of(node.inputs.begin(), node.inputs.end() - 1,
                     [&](const Node* input) { return is_empty(probe, *input); });
}

// Takes `root` apart without recursion. `split` gives the parts of a stripped node, or nothing for a leaf.
template <class Split>
std::vector<Term> leaves(Probe& probe, Term root, Split&& split) {
  std::vector<Term> found;
  std::vector<Term> pending{root};
  while (!pending.empty()) {
    const Term term{&strip(*pending.back().node), pending.back().weight};
    probe.budget().spend(step_cost(*pending.back().node, *term.node));
    pending.pop_back();
    const std::vector<Term> parts = term.node->live() ? split(*term.node) : std::vector<Term>{};
    if (parts.empty()) found.push_back(term);
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
      pending.push_back({part->node, term.weight * part->weight});
    }
  }
  return found;
}

std::vector<const Node*> nodes_of(const std::vector<Term>& parts) {
  std::vector<const Node*> nodes(parts.size());
  std::transform(parts.begin(), parts.end(), nodes.begin(), [](const Term& part) { return part.node; });
  return nodes;
}

std::vector<Term> inputs_of(const Node& node) {
  std::vector<Term> parts(node.inputs.size());
  std::transform(node.inputs.begin(), node.inputs.end(), parts.begin(), [](const Node* input) {
    return Term{input, 1};
  });
  return parts;
}

std::vector<Term> concatenated(Probe& probe, const Node& node) {
  if (node.op != "ConcatV2" || node.inputs.empty()) return {};
  if (probe.value(*node.inputs.back()).integer() == 0) unexpected(node, "a concatenation within a frame");
  std::vector<Term> parts = inputs_of(node);
  parts.pop_back();
  std::erase_if(parts, [&](const Term& part) { return is_empty(probe, *part.node); });
  return parts;
}

// A linear model stacks its members' energies, multiplies them by their weights and sums over the stack.
std::vector<Term> stacked(Probe& probe, const Node& sum) {
  const Node& product = strip(sum.input(0));
  const Operands both = operands(product);
  if (product.op != "Mul" || both.live == nullptr || both.live->op != "Pack") return {};
  if (both.live->integer("axis") != 0 || probe.value(sum.input(1)).integer() != 0) return {};
  std::vector<Term> parts = inputs_of(*both.live);
  const Tensor& weights = probe.value(*both.known);
  require_length(weights.size(), parts.size(), "the list of a linear model's weights");
  for (int64_t index = 0; index < weights.size(); ++index) parts[index].weight = weights[index];
  return parts;
}

std::vector<Term> summed(Probe& probe, const Node& node) {
  if (is_sum(node) || node.op == "AddN" || node.op == "AccumulateNV2") return inputs_of(node);
  if (node.op == "Sub") return {{&node.input(0), 1}, {&node.input(1), -1}};
  if (node.op == "Sum") return stacked(probe, node);
  if (node.op.starts_with("Select") && !node.input(0).live()) {
    const Tensor& condition = probe.value(node.input(0));
    if (condition.size() == 1) return {{&node.input(condition[0] != 0 ? 1 : 2), 1}};
  }
  if (const Operands both = operands(node);
      both.live != nullptr && (node.op == "Mul" || node.op == "RealDiv")) {
    const Tensor& factor = probe.value(*both.known);
    if (factor.size() == 1 && node.op == "Mul") return {{both.live, factor[0]}};
    if (factor.size() == 1 && node.input(0).live()) return {{both.live, 1 / factor[0]}};
  }
  std::vector<Term> parts = concatenated(probe, node);
  if (parts.size() != 1) parts.clear();
  return parts;
}

}  // namespace

const Node& strip(const Node& node) {
  const Node* at = &node;
  while (at->op == "Identity" || at->op == "Cast" || at->op == "Reshape") at = &at->input(0);
  return *at;
}

bool is_sum(const Node& node) {
  return (node.op == "Add" || node.op == "AddV2" || node.op == "BiasAdd") && node.inputs.size() == 2;
}

bool is_batch_product(const Node& node, bool transposes_first) {
  return node.op.starts_with("BatchMatMul") && node.flag("adj_x") == transposes_first && !node.flag("adj_y");
}

Operands operands(const Node& node) {
  if (node.inputs.size() != 2 || node.input(0).live() == node.input(1).live()) return {};
  const size_t live = node.input(0).live() ? 0 : 1;
  return {&strip(node.input(live)), &strip(node.input(1 - live))};
}

const Node* find_behind(const Node& node, bool (*wanted)(const Node&)) {
  const Node* at = &strip(node);
  while (!wanted(*at)) {
    if (!is_elementwise(*at)) return nullptr;
    const auto next =
        std::find_if(at->inputs.begin(), at->inputs.end(), [](const Node* input) { return input->live(); });
    if (next == at->inputs.end()) return nullptr;
    at = &strip(**next);
  }
  return at;
}

std::vector<const Node*> pieces(Probe& probe, const Node& node, bool through_slices) {
  return nodes_of(leaves(probe, {&node, 1}, [&](const Node& whole) -> std::vector<Term> {
    if (through_slices && whole.op == "Slice" && all_zero(probe.value(whole.input(1)).values())) {
      return {{&whole.input(0), 1}};
    }
    return concatenated(probe, whole);
  }));
}

std::vector<Term> terms(Probe& probe, const Node& node, double weight) {
  return leaves(probe, {&node, weight}, [&](const Node& whole) { return summed(probe, whole); });
}

std::vector<const Node*> factors(Probe& probe, const Node& node) {
  return nodes_of(leaves(probe, {&node, 1}, [](const Node& whole) {
    return whole.op == "Mul" ? inputs_of(whole) : std::vector<Term>{};
  }));
}

bool computes(Probe& probe, const Node& to, const Node& from, const std::function<double(double)>& function) {
  constexpr double kTolerance = 1e-6;  // constants may have been rounded to float32
  const Tensor samples({-1}, {-40, -9, -4, -2.3, -1.1, -0.4, 0.1, 0.35, 0.8, 1.4, 2.6, 3.5, 5.2, 7, 12, 40});
  const Tensor found = probe.response(to, from, samples);
  return std::equal(samples.values().begin(), samples.values().end(), found.values().begin(),
                    found.values().end(), [&](double x, double value) {
                      return std::abs(value - function(x)) <= kTolerance * (1 + std::abs(x));
                    });
}

bool all_zero(std::span<const double> values) {
  return std::all_of(values.begin(), values.end(), [](double value) { return value == 0; });
}

}  // namespace dptab::model::graph
