#pragma once

#include <string_view>

#include "model/model.h"

namespace dptab::model {

// Reads a frozen TensorFlow graph. The result is not yet validated.
Model read_graph(std::string_view bytes);

}  // namespace dptab::model
