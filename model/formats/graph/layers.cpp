#include "model/formats/graph/layers.h"

#include <algorithm>

#include "kernels/limits.h"
#include "model/formats/graph/wiring.h"

namespace dptab::model::graph {
namespace {

// x W, with or without a bias.
bool is_affine(const Node& node) {
  const Node* product = is_sum(node) ? operands(node).live : &node;
  return product != nullptr && product->op == "MatMul";
}

// Whatever operations spell it out, an activation is known by its values.
Activation identify_activation(Probe& probe, const Node& output, const Node& affine) {
  using Kind = ActivationKind;
  Activation activation;
  const auto function = [&](double x) {
    with_activation(activation.kind, [&](auto kind) { x = activate<kind()>(x, activation.threshold).value; });
    return x;
  };
  if (output.op.starts_with("Select")) {
    const Node* threshold = operands(strip(output.input(0))).known;
    if (threshold != nullptr) activation = {Kind::silut, probe.constant(*threshold).scalar()};
    if (computes(probe, output, affine, function)) return activation;
  } else {
    for (const Kind kind : {Kind::tanh, Kind::identity, Kind::gelu, Kind::relu, Kind::relu6, Kind::softplus,
                            Kind::sigmoid, Kind::silu}) {
      activation.kind = kind;
      if (computes(probe, output, affine, function)) return activation;
    }
  }
  unexpected(output, "one of DeePMD-kit's activation functions");
}

// x or [x, x], as the widths demand.
bool repeats(const Node& skip, const Node& input, const Matrix& weights) {
  if (weights.columns != 2 * weights.rows) return &skip == &input;
  return skip.op == "ConcatV2" && skip.inputs.size() == 3 && &strip(skip.input(0)) == &input &&
         &strip(skip.input(1)) == &input;
}

// If `net.input` is the output of a layer, adds that layer and moves on to its input.
bool trace_layer(Probe& probe, TracedNetwork& net) {
  const Node* output = net.input;
  const Node* skip = nullptr;
  if (is_sum(*output) && output->input(0).live() && output->input(1).live()) {
    skip = &strip(output->input(0));
    output = &strip(output->input(1));
  }
  const Node* affine = find_behind(*output, is_affine);
  if (affine == nullptr) return false;
  const Operands biased = is_sum(*affine) ? operands(*affine) : Operands{affine, nullptr};
  const Node& product = *biased.live;
  if (product.flag("transpose_a") || product.flag("transpose_b")) unexpected(product, "a dense layer");

  Layer& layer = net.layers.emplace_back();
  layer.weights = read_matrix(probe, product.input(1));
  const int64_t width = layer.weights.columns;
  layer.bias = biased.known != nullptr ? read_vector(probe, *biased.known) : std::vector<double>(width);
  layer.gain.assign(width, 1);
  if (const Operands scaled = operands(*output); output->op == "Mul" && scaled.live != nullptr) {
    layer.gain = read_vector(probe, *scaled.known);
    output = scaled.live;
  }
  layer.activation = identify_activation(probe, *output, *affine);
  layer.skip = skip != nullptr;

  const Node& input = strip(product.input(0));
  // Widths that fit no skip are left for the check of the whole chain, which explains them better.
  const bool fits = width == layer.weights.rows || width == 2 * layer.weights.rows;
  if (layer.skip && fits && !repeats(*skip, input, layer.weights)) unexpected(*skip, "a layer's input");
  probe.budget().spend(net.input->height - input.height);
  net.single_precision |= product.computes_in_single_precision();
  net.input = &input;
  return true;
}

}  // namespace

std::vector<double> read_vector(Probe& probe, const Node& node) {
  const Tensor& tensor = probe.constant(node);
  probe.budget().spend(tensor.size());
  return tensor.values();
}

Matrix read_matrix(Probe& probe, const Node& node) {
  const Shape& shape = probe.constant(node).shape();
  if (shape.size() != 2 || volume(shape).get() == 0) {
    fail(node.label(), " has the shape ", describe(shape), ", expected a matrix with rows and columns");
  }
  return {shape[0], shape[1], read_vector(probe, node)};
}

TracedNetwork trace_network(Probe& probe, const Node& output) {
  TracedNetwork net{.input = &strip(output)};
  while (trace_layer(probe, net)) {
    require(std::ssize(net.layers) <= limits::kLayers, "a net has more layers than the limit of ",
            limits::kLayers);
  }
  if (net.layers.empty()) unexpected(*net.input, "a dense layer");
  std::reverse(net.layers.begin(), net.layers.end());
  return net;
}

}  // namespace dptab::model::graph
