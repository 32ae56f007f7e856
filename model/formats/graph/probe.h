#pragma once

#include <span>
#include <unordered_map>

#include "model/formats/graph/nodes.h"

namespace dptab::model::graph {

// Computes the part of a graph that is not live, for a frame whose only local atom has a chosen type.
// Offsets, masks, biases, type embeddings and gates thus become plain numbers, however a release of
// DeePMD-kit happens to spell them, and the branches for other types become empty.
class Probe {
 public:
  Probe(Budget& budget, int types) : budget_(budget), types_(types) {}

  // `pass` chooses the atom's neighbours, as Layout::occupant says.
  void aim(int center, int pass);

  int types() const { return types_; }
  int center() const { return center_; }
  int pass() const { return pass_; }
  Budget& budget() const { return budget_; }

  // Stays valid until the next `aim`.
  const Tensor& value(const Node& node);
  // For what may not depend on the probe.
  const Tensor& constant(const Node& node);

  // What elementwise operations and scalars make of `samples` on their way from `from` to `to`.
  Tensor response(const Node& to, const Node& from, const Tensor& samples);

 private:
  using Values = std::unordered_map<const Node*, Tensor>;

  Tensor compute(const Node& node, const std::vector<Tensor>& inputs) const;
  Tensor supply(const Node& node) const;

  Budget& budget_;
  int types_;
  int center_ = 0;
  int pass_ = 0;
  Values constants_;
  Values aimed_;
};

bool is_elementwise(const Node& node);

}  // namespace dptab::model::graph
