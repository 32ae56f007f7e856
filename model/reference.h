#pragma once

#include "model/configuration.h"
#include "model/model.h"

namespace dptab::model {

// Evaluates the model as it is written, slot by slot, in double precision. Slow; the judge of the engines.
Evaluation evaluate_reference(const Model& model, const Configuration& configuration);

}  // namespace dptab::model
