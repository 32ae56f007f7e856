#include "model/formats/graph.h"

#include <array>
#include <set>
#include <sstream>

#include "kernels/limits.h"
#include "model/formats/graph/energy.h"
#include "model/formats/graph/environment.h"
#include "model/formats/graph/probe.h"

namespace dptab::model {
namespace {

using graph::Graph;
using graph::Node;

struct Refusal {
  std::string_view sign;
  std::string_view reason;
};

constexpr std::string_view kUnfrozen =
    "the graph is not frozen: its weights are in a checkpoint. Make a model with `dp freeze -o model.pb`";
constexpr std::string_view kElectricField =
    "the se_a_ef descriptor is not supported: it depends on an electric field";

// By how the name of any node starts.
constexpr std::array kRefusedScopes = {
    Refusal{"modifier_attr/",
            "DPLR models (with a dipole modifier) are not supported: the energy net alone leaves out the "
            "long-range part"},
    Refusal{"spin_attr/", "spin models are not supported: they need virtual atoms and magnetic forces"},
};

// By an operation that the energy depends on.
constexpr std::array kRefusedOperations = {
    Refusal{"VariableV2", kUnfrozen},
    Refusal{"VarHandleOp", kUnfrozen},
    Refusal{"DprcPairwiseIdx", "pairwise DPRc models are not supported: they split a frame into fragments"},
    Refusal{"Descrpt", "the loc_frame descriptor is not supported: it has no embedding net to tabulate"},
    Refusal{"DescrptSeAMask", "the se_a_mask descriptor is not supported: it has no cutoff"},
    Refusal{"DescrptSeAEf", kElectricField},
    Refusal{"DescrptSeAEfPara", kElectricField},
    Refusal{
        "Softmax",
        "attention layers (attn_layer > 0) are not supported: they mix the neighbours' embeddings, so these "
        "cannot be tabulated. Train with attn_layer 0"},
};

// Whether some supported model applies this operation to a live value.
bool is_known(const Node& node) {
  static const std::set<std::string_view> known = {
      "AccumulateNV2", "AddN",          "Cast", "ConcatV2", "Einsum",      "Identity",
      "MatMul",        "Mean",          "Pack", "PairTab",  "Placeholder", "Reshape",
      "Slice",         "SoftMinSwitch", "Sum",  "TabInter", "Tile",        "Transpose"};
  return known.contains(node.op) || node.op.starts_with("BatchMatMul") ||
         node.op.starts_with("TabulateFusion") || graph::is_elementwise(node) ||
         graph::Layout::describes(node);
}

void refuse_by_operations(const Graph& graph) {
  for (const Refusal& refusal : kRefusedOperations) {
    for (const Node& node : graph.nodes()) require(node.op != refusal.sign, refusal.reason);
  }
  for (const Node& node : graph.nodes()) {
    require(!node.op.ends_with("Nvnmd"), "NVNMD models are not supported: they compute in fixed point");
    require(node.name.find("type_embed_layer_") == std::string_view::npos,
            "the se_a_ebd (se_a_tpe) descriptor is not supported: it mixes type channels after the embedding "
            "net. Train with se_a_ebd_v2");
  }
  for (const Node& node : graph.nodes()) {
    if (!node.live() || is_known(node)) continue;
    fail("the energy depends on the operation ", graph::printable(node.op), " in ", node.label(),
         ", which is not supported");
  }
}

// The second name is that of DeePMD-kit 0.12.
const Node* find(Graph& graph, std::string_view name, std::string_view oldest_name) {
  const Node* node = graph.find(name);
  return node != nullptr ? node : graph.find(oldest_name);
}

std::string_view text(Graph& graph, std::string_view name, std::string_view otherwise) {
  const Node* node = graph.find(name);
  return node != nullptr ? node->string() : otherwise;
}

// Zero if the node is missing.
double number(Graph& graph, const Node* node) {
  return node != nullptr ? graph::Probe(graph.budget(), 0).constant(*node).scalar() : 0;
}

int count(Graph& graph, const Node* node, int least, int most, std::string_view what) {
  const double value = number(graph, node);
  require(value >= least && value <= most, what, " is ", value, ", expected ", least, " to ", most);
  return static_cast<int>(value);
}

void refuse_by_metadata(Graph& graph) {
  for (const Refusal& refusal : kRefusedScopes)
    require(!graph.has_name_starting(refusal.sign), refusal.reason);
  const std::string_view kind = text(graph, "model_attr/model_type", "ener");
  require(kind == "ener", "this is a ", graph::printable(kind),
          " model; tensor and other models that give no energy are not supported");
  const std::string_view version = text(graph, "model_attr/model_version", "1.0");
  require(version == "0.0" || version == "1.0" || version == "1.1", "model version ",
          graph::printable(version),
          " is not supported; dptab reads versions up to 1.1, which DeePMD-kit 3.2 writes");
}

// DeePMD-kit differentiates by the first reshape of the environment matrix. In early se_atten_v2 graphs the
// smoothing of the gate reads the matrix through a second one, so its force is lost.
bool omits_smoothing_force(const Graph& graph) {
  std::set<const Node*> used;
  for (const Node& node : graph.nodes()) {
    if (node.op != "Reshape" || node.inputs.empty()) continue;
    const Node* source = node.inputs.front();
    if (source->op == "ProdEnvMatAMix" && source->port == 0 && !used.insert(source).second) return true;
  }
  return false;
}

// Old releases let the type map name more types than the model has.
std::vector<std::string> read_elements(Graph& graph, int types) {
  std::istringstream names(std::string(text(graph, "model_attr/tmap", "")));
  std::vector<std::string> elements;
  for (std::string name; std::ssize(elements) < types && names >> name;) elements.push_back(name);
  return elements;
}

}  // namespace

Model read_graph(std::string_view bytes) {
  Graph graph(bytes);
  refuse_by_metadata(graph);
  const Node* energy = find(graph, "o_atom_energy", "atom_energy_test");
  require(
      energy != nullptr,
      "the graph has no node o_atom_energy: it is truncated, or is not a frozen energy model of DeePMD-kit");
  refuse_by_operations(graph);

  Model model;
  model.format = "TensorFlow graph";
  model.types =
      count(graph, find(graph, "descrpt_attr/ntypes", "t_ntypes"), 1, limits::kTypes, "the number of types");
  model.elements = read_elements(graph, model.types);
  model.frame_parameters =
      count(graph, find(graph, "fitting_attr/dfparam", "t_dfparam"), 0, limits::kParameters, "numb_fparam");
  model.atom_parameters =
      count(graph, graph.find("fitting_attr/daparam"), 0, limits::kParameters, "numb_aparam");
  const double distance = number(graph, graph.find("train_attr/min_nbor_dist"));
  model.training_distance = distance > 0 && distance < limits::kCutoff ? distance : 0;
  graph::trace_energy(graph, *energy, model);
  if (omits_smoothing_force(graph)) {
    model.notes.emplace_back(
        "this early se_atten_v2 graph leaves the smoothing of its type embedding out of its forces; dptab's "
        "forces "
        "are the full gradient of the same energy, and so differ from DeePMD-kit's");
  }
  return model;
}

}  // namespace dptab::model
