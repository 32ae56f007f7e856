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

// g and its slope by x.
Samples evaluate(const Embedding& embedding, std::span<const double> context, std::span<const double> x);

}  // namespace dptab::model
