#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "model/formats/graph/probe.h"

namespace dptab::model::graph {

// A rearranged part of the probe's environment matrix.
struct Cells {
  const Node* environment;
  Tensor places;  // where each value lay in the matrix: slot * components + component
  Tensor fixed;   // what an exclusion put in its stead; NaN if nothing

  // The slot that each group of `count` cells comes from. A group must hold that slot's components from
  // `first` on, out of `components`.
  std::vector<int> slots(int first, int count, int components) const;
  // What stands in for a group, if anything does.
  std::optional<std::array<double, 4>> fixed_row(int64_t group, int count) const;
};

// Follows reshapes, slices and exclusion masks back to the environment matrix, for one aim of the probe.
class CellTracer {
 public:
  explicit CellTracer(Probe& probe) : probe_(probe) {}

  const Cells& trace(const Node& node);

 private:
  Cells whole_matrix(const Node& environment) const;
  Cells transform(const Node& node, const Cells& source) const;

  Probe& probe_;
  std::unordered_map<const Node*, Cells> traced_;
};

}  // namespace dptab::model::graph
