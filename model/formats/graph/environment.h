#pragma once

#include <vector>

#include "model/formats/graph/nodes.h"
#include "model/model.h"

namespace dptab::model::graph {

// What the operation that turns positions into environment rows says of the slots.
struct Layout {
  Layout(const Node& environment, int types);

  // Whether `environment` is such an operation.
  static bool describes(const Node& environment);

  Slots selection() const;

  // Together, this many passes of a probe put every possible occupant into every block.
  int passes() const;
  // The type in this slot during a pass, or `types` for none.
  int occupant(int slot, int pass) const;

  int types = 0;
  bool mixed = false;  // one block serves all types
  int components = 0;  // of a row: 4, or 1 if it is radial only
  float cutoff = 0;
  float smoothing_start = 0;
  std::vector<int> sel;
  std::vector<int> blocks;  // [slot]
};

// TensorFlow's operations subtract the two ends in float32.
inline Switch switch_between(float start, float end) { return {start, end - start}; }

}  // namespace dptab::model::graph
