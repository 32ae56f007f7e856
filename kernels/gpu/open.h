#pragma once

#include <memory>
#include <string>

#include "kernels/cpu/cpu_engine.h"
#include "kernels/engine.h"

namespace dptab {

enum class Device { automatic, cpu, gpu };

struct OpenedEngine {
  std::unique_ptr<Engine> engine;
  std::string reason;  // why this device, in one line, as "no GPU module is installed"
  bool on_gpu = false;
};

// `automatic` takes a GPU if a module loads and finds one; `gpu` throws an Error without one. The ranks of a
// node take its GPUs in turn.
OpenedEngine open_engine(std::shared_ptr<const Potential> potential, Device device, int rank_on_node = 0,
                         const CpuOptions& options = {});

}  // namespace dptab
