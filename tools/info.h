#pragma once

#include "model/model.h"
#include "tools/report.h"

namespace dptab::tools {

Report info(const model::Model& model);

// What the reader wants the user to hear about the file.
Rows notes(const model::Model& model);

}  // namespace dptab::tools
