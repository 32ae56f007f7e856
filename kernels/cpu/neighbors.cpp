#include "kernels/cpu/neighbors.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace dptab::cpu {

Fault make_sites(const Atoms& atoms, double angstrom, std::span<Site> sites) {
  const double scale = 1 / angstrom;
  const double* position = atoms.positions.values().data();
  for (int64_t atom = 0; atom < std::ssize(sites); ++atom, position += 3) {
    const uint64_t type = int64_t{atoms.types[atom]} - atoms.first_type;
    if (type >= atoms.element_of_type.size()) return {Fault::type, atom, atoms.types[atom]};
    const int element = atoms.element_of_type[type];
    Site site{position[0] * scale, position[1] * scale, position[2] * scale,
              static_cast<uint64_t>(element) << 32 | atom};
    if (!std::isfinite(site.x + site.y + site.z)) return {Fault::position, atom};
    if (element < 0) site.x = INFINITY;
    sites[atom] = site;
  }
  return {};
}

int Surroundings::count_within(double distance) const {
  if (nearest >= distance) return 0;
  return static_cast<int>(std::count_if(found.r2.begin(), found.r2.begin() + found.count,
                                        [&](double r2) { return r2 < distance * distance; }));
}

void Surroundings::add_nearest_undecided(Nearby& to, int64_t count) {
  const auto last = undecided.begin() + (count - to.count);
  std::ranges::nth_element(undecided, last, {},
                           [](const auto& j) { return std::pair(j.first, atom_of(j.second)); });
  for (auto j = undecided.begin(); j != last; ++j, ++to.count)
    std::tie(to.r2[to.count], to.keys[to.count]) = *j;
  std::fill_n(&to.r2[count], kSlack, INFINITY);
}

void add_virial(const Outputs& outputs, int atom, const double (&d)[3], const double (&gradient)[3],
                double scale) {
  const auto part = [&](int p, int q) { return -scale * d[p] * gradient[q]; };
  const Virial virial{part(0, 0), part(1, 1), part(2, 2), part(0, 1), part(0, 2),
                      part(1, 2), part(1, 0), part(2, 0), part(2, 1)};
  if (!outputs.virials.empty()) {
    for (int pq = 0; pq < 9; ++pq) outputs.virials[atom][pq] += virial[pq];
  }
  if (!outputs.symmetric_virials.empty()) {
    for (int pq = 0; pq < 6; ++pq)
      outputs.symmetric_virials[atom][pq] += pq < 3 ? virial[pq] : (virial[pq] + virial[pq + 3]) / 2;
  }
}

void add_forces(const Pairs& pairs, std::span<const int> centers, const Outputs& outputs, Units units) {
  const double scale = units.energy / units.length;
  double* forces = outputs.forces.values().data();
  const double* gradient[3] = {pairs.gradient[0].data(), pairs.gradient[1].data(), pairs.gradient[2].data()};
  for (int64_t center = 0; center < std::ssize(centers); ++center) {
    double sum[3] = {};
    for (int64_t pair = pairs.begin(center), end = pairs.end(center); pair < end; ++pair) {
      const double pull[3] = {scale * gradient[0][pair], scale * gradient[1][pair],
                              scale * gradient[2][pair]};
      double* force = forces + 3 * int64_t{pairs.atoms[pair]};
      for (int p = 0; p < 3; ++p) {
        force[p] -= pull[p];
        sum[p] += pull[p];
      }
    }
    for (int p = 0; p < 3; ++p) forces[3 * int64_t{centers[center]} + p] += sum[p];
  }
  if (outputs.virials.empty() && outputs.symmetric_virials.empty()) return;
  for (int64_t pair = 0; pair < pairs.size(); ++pair) {
    add_virial(outputs, pairs.atoms[pair], {pairs.d[0][pair], pairs.d[1][pair], pairs.d[2][pair]},
               {gradient[0][pair], gradient[1][pair], gradient[2][pair]}, units.energy);
  }
}

}  // namespace dptab::cpu
