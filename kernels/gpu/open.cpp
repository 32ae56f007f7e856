#include "kernels/gpu/open.h"

#include "kernels/gpu/gpu_engine.h"
#include "kernels/gpu/modules.h"

namespace dptab {

OpenedEngine open_engine(std::shared_ptr<const Potential> potential, Device device, int rank_on_node,
                         const CpuOptions& options) {
  gpu::FoundRuntime found{nullptr, "the CPU was asked for"};
  if (device != Device::cpu) found = gpu::find_runtime(rank_on_node);
  if (found.runtime) {
    return {gpu::make_engine(std::move(potential), std::make_shared<gpu::Gpu>(std::move(found.runtime))),
            device == Device::gpu ? "a GPU was asked for" : "a GPU was found", true};
  }
  require(device != Device::gpu, "a GPU was asked for, but there is none to use (", found.reason,
          "). Use 'device auto' or 'device cpu'.");
  return {make_cpu_engine(std::move(potential), options), found.reason};
}

}  // namespace dptab
