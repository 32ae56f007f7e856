#pragma once

#include <functional>
#include <vector>

#include "model/formats/graph/probe.h"

// Ways to look at the live part of a graph, from a result back towards its inputs.
namespace dptab::model::graph {

// Looks through operations that keep every value and their order.
const Node& strip(const Node& node);

bool is_sum(const Node& node);  // of two
bool is_batch_product(const Node& node, bool transposes_first);

// Of a node with two inputs of which exactly one is live; otherwise both are null. They are stripped.
struct Operands {
  const Node* live = nullptr;
  const Node* known = nullptr;
};
Operands operands(const Node& node);

// The first node that `wanted` accepts, going back through elementwise operations; null if there is none.
const Node* find_behind(const Node& node, bool (*wanted)(const Node&));

// The stripped pieces that are concatenated into `node`, without those that hold no atom of the probe.
// With `through_slices`, it also looks through a slice that picks the probe's atom.
std::vector<const Node*> pieces(Probe& probe, const Node& node, bool through_slices = false);

// `node` as a weighted sum. The terms are stripped, and are in the order in which they are written.
struct Term {
  const Node* node;
  double weight;
};
std::vector<Term> terms(Probe& probe, const Node& node, double weight = 1);

// The stripped factors of an elementwise product.
std::vector<const Node*> factors(Probe& probe, const Node& node);

// Whether the elementwise operations between two nodes compute `function`, judged at many points.
bool computes(Probe& probe, const Node& to, const Node& from, const std::function<double(double)>& function);

bool all_zero(std::span<const double> values);

}  // namespace dptab::model::graph
