#include "kernels/cpu/short_range.h"

#include <algorithm>
#include <cmath>

namespace dptab::cpu {
namespace {

template <class Visit>
void for_each_counted(const ShortRange& table, const Pairs& pairs, int center, Visit visit) {
  for (int element = 0; element < pairs.elements; ++element) {
    if (table.ignored[element]) continue;
    for (int64_t pair = pairs.begin(center, element); pair < pairs.begin(center, element + 1); ++pair)
      visit(pair, element);
  }
}

}  // namespace

Fault ShortRangeBlend::weigh(const ShortRange& table, const Pairs& pairs, std::span<const int> centers,
                             std::span<double> shares) {
  centers_.assign(centers.size(), {});
  weights_.assign(pairs.size(), 0);
  repulsions_.assign(pairs.size(), 0);
  for (int index = 0; index < std::ssize(centers); ++index) {
    int64_t nearest = -1;
    for_each_counted(table, pairs, index, [&](int64_t pair, int) {
      if (nearest < 0 || pairs.r[pair] < pairs.r[nearest]) nearest = pair;
    });
    if (nearest < 0) continue;
    if (pairs.r[nearest] < table.grid.start)
      return {Fault::short_range, centers[index], pairs.atoms[nearest]};
    Center& center = centers_[index];
    for_each_counted(table, pairs, index, [&](int64_t pair, int) {
      weights_[pair] = soft_minimum_weight(pairs.r[pair], pairs.r[nearest], table.softness);
      center.weights += weights_[pair];
      center.minimum += weights_[pair] * pairs.r[pair];
    });
    center.minimum /= center.weights;
    center.lambda = switched(table.blend, center.minimum);
    shares[index] = 1 - center.lambda.value;
    if (center.lambda.value == 0) continue;
    center.energy = table.bias;
    for_each_counted(table, pairs, index, [&](int64_t pair, int element) {
      const Sloped<double> energy = pair_energy(table.grid, table.cubics[element].data(), pairs.r[pair]);
      center.energy += energy.value / 2;
      repulsions_[pair] = center.lambda.value * energy.slope / (2 * pairs.r[pair]);
    });
  }
  return {};
}

void ShortRangeBlend::drop(const Pairs& pairs, int center) {
  centers_[center] = {};
  std::fill(repulsions_.begin() + pairs.begin(center), repulsions_.begin() + pairs.end(center), 0);
}

void ShortRangeBlend::blend(const ShortRange& table, Pairs& pairs, std::span<double> energies) {
  for (Aligned<double>& component : pairs.gradient)
    std::fill_n(room_for(component, pairs.size()), pairs.size(), 0);
  for (int index = 0; index < std::ssize(energies); ++index) {
    const Center& center = centers_[index];
    if (center.lambda.value == 0) continue;
    const double gap = center.energy - energies[index];
    energies[index] += center.lambda.value * gap;
    for_each_counted(table, pairs, index, [&](int64_t pair, int) {
      const double r = pairs.r[pair];
      const double slope =
          soft_minimum_slope(r, center.minimum, weights_[pair] / center.weights, table.softness);
      const double pull = repulsions_[pair] + gap * center.lambda.slope * slope / r;
      for (int p = 0; p < 3; ++p) pairs.gradient[p][pair] = pull * pairs.d[p][pair];
    });
  }
}

void ShortRangeBlend::share_virial(const Pairs& pairs, std::span<const int> centers, const Outputs& outputs,
                                   Units units) const {
  for (int index = 0; index < std::ssize(centers); ++index) {
    for (int64_t pair = pairs.begin(index); pair < pairs.end(index); ++pair) {
      if (repulsions_[pair] == 0) continue;
      const double d[3] = {pairs.d[0][pair], pairs.d[1][pair], pairs.d[2][pair]};
      add_virial(outputs, centers[index], d, d, units.energy * repulsions_[pair] / 2);
      add_virial(outputs, pairs.atoms[pair], d, d, -units.energy * repulsions_[pair] / 2);
    }
  }
}

}  // namespace dptab::cpu
