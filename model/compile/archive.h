#pragma once

#include <string>
#include <string_view>

#include "kernels/potential.h"

// Passes a compiled element between processes of one job. The bytes are never stored.
namespace dptab::model {

std::string to_bytes(const Element& element);
Element from_bytes(std::string_view bytes);

}  // namespace dptab::model
