#include "kernels/gpu/open.h"

namespace dptab {

OpenedEngine open_engine(std::shared_ptr<const Potential> potential, Device device, int /*rank_on_node*/,
                         const CpuOptions& options) {
  const std::string reason = device == Device::cpu ? "the CPU was asked for" : "no GPU module is installed";
  require(device != Device::gpu, "a GPU was asked for, but ", reason, ". Use 'device auto' or 'device cpu'.");
  return {make_cpu_engine(std::move(potential), options), reason};
}

}  // namespace dptab
