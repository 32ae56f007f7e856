#include "kernels/network.h"

#include "kernels/limits.h"

namespace dptab {

std::vector<double> weighted_sums(const Layer& layer, std::span<const double> inputs) {
  std::vector<double> sums = layer.bias;
  for (int64_t input = 0; input < layer.weights.rows; ++input)
    add_scaled(sums, inputs[input], layer.weights[input]);
  return sums;
}

Sloped<double> unit_output(const Layer& layer, size_t unit, double sum) {
  Sloped<double> y{};
  with_activation(layer.activation.kind,
                  [&](auto kind) { y = activate<kind.value>(sum, layer.activation.threshold); });
  return {y.value * layer.gain[unit], y.slope * layer.gain[unit]};
}

void require_chain(const Network& network, Size inputs, Size outputs) {
  require(std::ssize(network) <= limits::kLayers, "it has ", network.size(), " layers; the limit is ",
          limits::kLayers);
  int64_t width = inputs.get();
  for (size_t index = 0; index < network.size(); ++index) {
    const Layer& layer = network[index];
    const int64_t next = layer.weights.columns;
    require(layer.weights.rows == width, "layer ", index, " takes ", layer.weights.rows,
            " inputs, but is given ", width);
    require(next >= 1 && next <= limits::kLayerWidth, "layer ", index, " has width ", next,
            ", expected 1 to ", limits::kLayerWidth);
    require(!layer.skip || next == width || next == 2 * width, "layer ", index, " skips from width ", width,
            " to width ", next);
    require_shape(layer.weights, width, next, "a layer's matrix");
    require_length(layer.bias.size(), next, "a layer's bias");
    require_length(layer.gain.size(), next, "a layer's idt");
    width = next;
  }
  require(width == outputs.get(), "its last layer has width ", width, ", expected ", outputs.get());
}

void require_finite(const Network& network) {
  for (size_t index = 0; index < network.size(); ++index) {
    const Layer& layer = network[index];
    within(concat("layer ", index), [&] {
      require_finite(layer.weights.values, "the matrix");
      require_finite(layer.bias, "the bias");
      require_finite(layer.gain, "the idt");
      require_finite({&layer.activation.threshold, 1}, "the activation's threshold");
    });
  }
}

}  // namespace dptab
