#include "kernels/cpu/tuning_schedule.h"

#include <cmath>
#include <numbers>

#include "kernels/engine.h"

namespace dptab::cpu {
namespace {

// A stray runs twice, and in a small block.
constexpr double kStrayCost = 4;
// The atoms may have come to allow a faster plan.
constexpr double kAgeingCost = 0.01;

constexpr size_t kSampledCenters = 192;
constexpr size_t kStrayEvery = 4;

}  // namespace

void TuningSchedule::count(int64_t served, int64_t strays) {
  lost_ +=
      static_cast<double>(served) * (is_tuned_ ? kAgeingCost : 1) + static_cast<double>(strays) * kStrayCost;
}

bool TuningSchedule::is_due(double to_come, int64_t threads) const {
  return lost_ + (is_tuned_ ? 0 : to_come) >= kWorkWorthTuning * static_cast<double>(threads);
}

std::vector<int> sample_centers(std::span<const int> served, std::span<const int> strays) {
  std::vector<int> sample;
  for (size_t index = 0; index < kSampledCenters; ++index) {
    const bool takes_stray = index % kStrayEvery == 0 && index / kStrayEvery < strays.size();
    const std::span<const int> from = takes_stray ? strays : served;
    // Steps of the golden ratio spread any part of the sample evenly.
    const double place = std::fmod(static_cast<double>(index) * std::numbers::phi, 1);
    sample.push_back(from[static_cast<size_t>(place * static_cast<double>(from.size()))]);
  }
  return sample;
}

}  // namespace dptab::cpu
