#pragma once

#include <memory>
#include <string>

#include "kernels/gpu/runtime.h"

namespace dptab::gpu {

struct FoundRuntime {
  std::unique_ptr<Runtime> runtime;  // null if no module finds a device
  std::string reason;                // why not
};

// Tries the modules that are installed with this code, or else only the one that DPTAB_GPU_MODULE names.
// The ranks of a node take its devices in turn.
FoundRuntime find_runtime(int rank_on_node);

}  // namespace dptab::gpu
