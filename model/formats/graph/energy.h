#pragma once

#include "model/formats/graph/nodes.h"
#include "model/model.h"

namespace dptab::model::graph {

// Fills in the members, the pair tables and the biases by following the per-atom energy back to the
// positions. `model` must have its numbers of types and parameters. Throws at anything that a Model cannot
// express.
void trace_energy(Graph& graph, const Node& energy, Model& model);

}  // namespace dptab::model::graph
