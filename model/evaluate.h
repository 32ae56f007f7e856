#pragma once

#include <span>

#include "kernels/network.h"
#include "model/model.h"

// Plain evaluation of nets and embeddings, for the readers, the compile step and the reference.
namespace dptab::model {

// `inputs` is [point][input]. The net must have passed require_chain.
Matrix evaluate(const Network& net, const Matrix& inputs);

// Carries slopes through the net as well. `inputs.slopes` are by any one variable.
Samples evaluate(const Network& net, Samples inputs);

// For a net with one output: that output, and as `slopes` its gradient, [point][input].
Samples evaluate_gradient(const Network& net, const Matrix& inputs);

// g and its slope by x.
Samples evaluate(const Embedding& embedding, std::span<const double> context, std::span<const double> x);

Environment environment_of(const Descriptor& descriptor, int center);

// G of a neighbour without a fixed row, and its slope, at distances r. For moments and radial descriptors.
Samples evaluate_neighbor(const Descriptor& descriptor, int center, const Contribution& contribution,
                          std::span<const double> r);

// [c][channel]: what a slot with a fixed row adds to B, or to a radial D.
Matrix evaluate_fixed(const Descriptor& descriptor, const Contribution& contribution);

}  // namespace dptab::model
