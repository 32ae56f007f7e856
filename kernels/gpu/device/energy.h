#pragma once

#include "kernels/gpu/device/pairs.h"

// The short-range table, and the sum of the energies.
namespace dptab::gpu {

// The neighbours that count for the short-range table of one centre. The block is one warp.
class ShortRangePairs {
 public:
  DPTAB_DEVICE ShortRangePairs(const Chunk& chunk, const Site& center, const DeviceShortRange& table)
      : chunk_(chunk), center_(center), table_(table), list_(list_of(chunk, table.list)) {}

  // Calls visit(pair, r, V) for this lane's share.
  template <class Visit>
  DPTAB_DEVICE void for_each(Visit visit) const {
    for (int j = lane(); j < *list_.count; j += lanes()) {
      const Pair pair = pair_of(chunk_, center_, list_.sites[j]);
      if (table_.ignored[pair.element] != 0) continue;
      const double r = sqrt(pair.squared);
      visit(pair, r,
            pair_energy(table_.grid, table_.cubics + int64_t{pair.element} * table_.grid.rows * 4, r));
    }
  }

 private:
  const Chunk& chunk_;
  const Site& center_;
  const DeviceShortRange& table_;
  List list_;
};

struct Blend {
  double nearest = INFINITY;
  double weights = 0;
  double minimum = 0;
  double pair_energy = 0;
  Sloped<double> lambda{0, 0};
};

DPTAB_DEVICE Blend blend_of(const ShortRangePairs& pairs, const DeviceShortRange& table) {
  Blend blend;
  pairs.for_each([&](const Pair&, double r, Sloped<double>) { blend.nearest = least(blend.nearest, r); });
  blend.nearest = warp_minimum(blend.nearest);
  pairs.for_each([&](const Pair&, double r, Sloped<double> energy) {
    const double weight = soft_minimum_weight(r, blend.nearest, table.softness);
    blend.weights += weight;
    blend.minimum += weight * r;
    blend.pair_energy += energy.value / 2;
  });
  blend.weights = warp_sum(blend.weights);
  blend.minimum = warp_sum(blend.minimum);
  blend.pair_energy = warp_sum(blend.pair_energy) + table.bias;
  if (blend.weights > 0) {
    blend.minimum /= blend.weights;
    blend.lambda = switched(table.blend, blend.minimum);
  }
  return blend;
}

DPTAB_DEVICE void run(const BlendShortRange& job) {
  const Chunk& chunk = job.chunk;
  Center& center = chunk.centers[block()];
  const int atom = center.site.atom;
  if (atom < 0) return;
  const DeviceShortRange& table = chunk.recipes[center.site.element].short_range;
  if (table.list < 0) return;
  const ShortRangePairs pairs(chunk, center.site, table);
  const Blend blend = blend_of(pairs, table);
  if (!job.apply) {
    if (lane() == 0) center.share = 1 - blend.lambda.value;
    return;
  }
  const double excess = blend.pair_energy - center.energy;
  Forces forces;
  pairs.for_each([&](const Pair& pair, double r, Sloped<double> energy) {
    if (r < table.grid.start) record_fault(*chunk.results.report, Fault::short_range, atom, pair.atom);
    const double share = soft_minimum_weight(r, blend.nearest, table.softness) / blend.weights;
    const double direct = blend.lambda.value * energy.slope / 2;
    const double by_r =
        direct + excess * blend.lambda.slope * soft_minimum_slope(r, blend.minimum, share, table.softness);
    const auto along = [&](double slope) {
      return Pack<double, 3>{{-slope / r * pair.d[0], -slope / r * pair.d[1], -slope / r * pair.d[2]}};
    };
    forces.add(chunk.results, pair, along(by_r).values);
    if (!table.shares_virial) return;
    add_atom_virial(chunk.results, pair.atom, virial_of(pair.d, along(-direct / 2).values));
    add_atom_virial(chunk.results, atom, virial_of(pair.d, along(direct / 2).values));
  });
  forces.finish(chunk, atom);
  barrier();
  if (lane() == 0) center.energy += blend.lambda.value * excess;
}

DPTAB_DEVICE void run(const SumEnergies& job) {
  const Chunk& chunk = job.chunk;
  double energy = 0;
  if (thread_in_grid() < chunk.rows && chunk.centers[thread_in_grid()].site.atom >= 0) {
    const Center& center = chunk.centers[thread_in_grid()];
    energy = center.energy + chunk.recipes[center.site.element].element_bias;
    if (!is_finite(energy)) record_fault(*chunk.results.report, Fault::energy, center.site.atom, 0);
    if (chunk.results.energies != nullptr) atomicAdd(chunk.results.energies + center.site.atom, energy);
  }
  energy = warp_sum(energy);
  if (lane() == 0) atomicAdd(&bank_of(chunk, block()).energy, energy);
}

}  // namespace dptab::gpu
