#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/engine.h"

namespace dptab {

struct CpuOptions {
  int threads = 1;
  std::string instruction_set;  // one of instruction_sets(); empty for the best
};

// Those that this build has and this processor runs, the best first.
std::vector<std::string> instruction_sets();

std::unique_ptr<Engine> make_cpu_engine(std::shared_ptr<const Potential> potential,
                                        const CpuOptions& options = {});

// One core's rate of multiply-adds in registers, in floating-point operations a second.
double measure_peak(Precision precision, const std::string& instruction_set = {});

}  // namespace dptab
