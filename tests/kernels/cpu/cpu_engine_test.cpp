#include "kernels/cpu/cpu_engine.h"

#include "tests/support/engine_suite.h"

namespace dptab::test {
namespace {

std::vector<EngineKind> cpu_engines() {
  std::vector<EngineKind> kinds;
  const auto add = [&](const std::string& name, const CpuOptions& options) {
    kinds.push_back(
        {name, [options](auto potential) { return make_cpu_engine(std::move(potential), options); }});
  };
  for (const std::string& set : instruction_sets()) add(set, {1, set});
  add("threads", {3, ""});
  return kinds;
}

DPTAB_TEST_ENGINES(Cpu, cpu_engines());

}  // namespace
}  // namespace dptab::test
