#pragma once

#include <string>
#include <string_view>

#include "model/model.h"

namespace dptab::model {

// The bytes of a model file. An Error names the path.
std::string read_file(const std::string& path);

// Recognises the format by its content, reads it and validates the result. An Error starts with `name`.
Model read_model(std::string_view bytes, const std::string& name);

inline Model read_model(const std::string& path) { return read_model(read_file(path), path); }

}  // namespace dptab::model
