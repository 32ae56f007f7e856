#include "kernels/cpu/kernels.h"

// Highway includes this file again for each instruction set. Those left out would add nothing but build time,
// or have vectors without a fixed size.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | DPTAB_HWY_SSE2 | HWY_NEON | DPTAB_HWY_PLAIN_NEON | HWY_EMU128 | HWY_SCALAR))
// Highway 1.0.3 has no names for these two.
#define DPTAB_HWY_SSE2 (HWY_SSSE3 << 2)
#define DPTAB_HWY_PLAIN_NEON (HWY_NEON << 1)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/neighbors-inl.h"
#include "kernels/cpu/terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dptab::cpu::HWY_NAMESPACE {

template <class T>
Kernels<T> kernels() {
  return {kTile, find_neighbors, select_neighbors, describe<T>, feed<T>, fit<T>, pull<T>, virial, spin<T>};
}

InstructionSet instruction_set() {
  return {HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET), kernels<double>(),
          kernels<float>()};
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dptab::cpu {

std::vector<InstructionSet> usable_instruction_sets() {
  const std::pair<int64_t, InstructionSet (*)()> built[] = {{HWY_AVX3, HWY_CHOOSE_AVX3(instruction_set)},
                                                            {HWY_AVX2, HWY_CHOOSE_AVX2(instruction_set)},
                                                            {HWY_NEON, HWY_CHOOSE_NEON(instruction_set)}};
  std::vector<InstructionSet> usable;
  for (const auto& [target, make] : built) {
    if (make && target != HWY_STATIC_TARGET && (hwy::SupportedTargets() & target)) usable.push_back(make());
  }
  usable.push_back(HWY_STATIC_DISPATCH(instruction_set)());
  return usable;
}

}  // namespace dptab::cpu
#endif
