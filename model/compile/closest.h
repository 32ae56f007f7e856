#pragma once

#include "model/model.h"

namespace dptab::model {

// A distance below which few pairs of these two types come in a simulation. It decides only the speed.
double usual_closest(const Model& model, int a, int b);

}  // namespace dptab::model
