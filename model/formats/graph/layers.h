#pragma once

#include "kernels/network.h"
#include "model/formats/graph/probe.h"

namespace dptab::model::graph {

struct TracedNetwork {
  Network layers;
  const Node* input = nullptr;  // stripped
  bool single_precision = false;
};

// All the dense layers that lead to `output`; there must be at least one.
TracedNetwork trace_network(Probe& probe, const Node& output);

// Copies of constants.
std::vector<double> read_vector(Probe& probe, const Node& node);
Matrix read_matrix(Probe& probe, const Node& node);

}  // namespace dptab::model::graph
