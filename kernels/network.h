#pragma once

#include <vector>

#include "kernels/activation.h"
#include "kernels/matrix.h"

namespace dptab {

// y = activation(x weights + bias) * gain, plus x if `skip`. A skip into twice the width adds [x, x].
struct Layer {
  Matrix weights;            // [input][output]
  std::vector<double> bias;  // [output]
  std::vector<double> gain;  // [output], DeePMD-kit's idt; ones where it has none
  Activation activation;
  bool skip = false;
};

// With the bias.
std::vector<double> weighted_sums(const Layer& layer, std::span<const double> inputs);

// One unit's output without the skip, and its slope by the weighted sum.
Sloped<double> unit_output(const Layer& layer, size_t unit, double sum);

using Network = std::vector<Layer>;

// Throws unless the layers lead from `inputs` values to `outputs` values.
void require_chain(const Network& network, Size inputs, Size outputs);
void require_finite(const Network& network);

}  // namespace dptab
