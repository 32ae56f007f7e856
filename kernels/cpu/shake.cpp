#include "kernels/cpu/shake.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace dptab::cpu {
namespace {

// The longest move along each axis, in angstrom. Atoms with short bonds move least.
double neighbor_move(double distance) { return 0.025 * distance; }
double center_move(double nearest) { return std::clamp(0.14 * (nearest - 0.8), 0.0, 0.3); }

// Three numbers from -1 to 1. Atom -1 is the centre itself.
std::array<double, 3> direction(int center, int atom) {
  uint64_t bits = (uint64_t{1} + center) << 32 | static_cast<uint32_t>(atom);
  std::array<double, 3> result{};
  for (double& component : result) {
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
    component = static_cast<double>(bits >> 40) * 0x1p-23 - 1;
  }
  return result;
}

}  // namespace

void shake(std::span<const double> closest, double cutoff, Pairs& pairs) {
  for (int center = 0; center < pairs.centers(); ++center) {
    if (pairs.begin(center) == pairs.end(center)) continue;
    const double nearest = *std::min_element(&pairs.r[pairs.begin(center)], &pairs.r[pairs.end(center)]);
    const std::array<double, 3> own = direction(center, -1);
    for (int element = 0; element < pairs.elements; ++element) {
      for (int64_t pair = pairs.begin(center, element); pair < pairs.begin(center, element + 1); ++pair) {
        std::array<double, 3> d = direction(center, pairs.atoms[pair]);
        for (int p = 0; p < 3; ++p)
          d[p] = pairs.d[p][pair] + neighbor_move(pairs.r[pair]) * d[p] - center_move(nearest) * own[p];
        const double r = std::sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
        if (r < closest[element] || r > cutoff) continue;
        pairs.r[pair] = r;
        for (int p = 0; p < 3; ++p) pairs.d[p][pair] = d[p];
      }
    }
  }
}

}  // namespace dptab::cpu
