#include "kernels/gpu/modules.h"

#include <cstdlib>
#include <vector>

#include "kernels/gpu/arguments.h"
#include "kernels/module.h"

namespace dptab::gpu {
namespace {

std::vector<std::string> modules() {
  const char* named = std::getenv("DPTAB_GPU_MODULE");
  if (named != nullptr && *named != '\0') return {named};
  std::vector<std::string> installed = {"dptab_cuda.so", "dptab_hip.so"};
  std::erase_if(installed, [](const std::string& file) { return !has_module(file); });
  return installed;
}

FoundRuntime open_module(const std::string& file, int rank) {
  try {
    const auto open = reinterpret_cast<OpenRuntime>(find_in_module(file, kOpenRuntime));
    Runtime* runtime = nullptr;
    const char* error = open(Kernels::fingerprint(), rank, &runtime);
    return {std::unique_ptr<Runtime>(runtime), error != nullptr ? error : ""};
  } catch (const Error& error) {
    return {nullptr, error.what()};
  }
}

}  // namespace

FoundRuntime find_runtime(int rank_on_node) {
  require(rank_on_node >= 0, "the rank on the node is ", rank_on_node);
  std::string reasons;
  for (const std::string& file : modules()) {
    FoundRuntime found = open_module(file, rank_on_node);
    if (found.runtime) return found;
    reasons += (reasons.empty() ? "" : "; ") + found.reason;
  }
  return {nullptr, reasons.empty() ? "no GPU module is installed" : reasons};
}

}  // namespace dptab::gpu
