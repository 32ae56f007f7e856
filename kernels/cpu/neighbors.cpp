#include "kernels/cpu/neighbors.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/limits.h"

namespace dptab::cpu {

Fault make_sites(const Atoms& atoms, double angstrom, std::span<Site> sites) {
  const double scale = 1 / angstrom;
  const double* position = atoms.positions.values().data();
  for (int64_t atom = 0; atom < std::ssize(sites); ++atom, position += 3) {
    const uint64_t type = int64_t{atoms.types[atom]} - atoms.first_type;
    if (type >= atoms.element_of_type.size()) return {Fault::type, atom, atoms.types[atom]};
    Site site{position[0] * scale, position[1] * scale, position[2] * scale, atoms.element_of_type[type]};
    if (!std::isfinite(site.x + site.y + site.z)) return {Fault::position, atom};
    if (site.element < 0) site.x = INFINITY;
    sites[atom] = site;
  }
  return {};
}

Fault Surroundings::find(std::span<const Site> sites, const NeighborList& list, int center, double cutoff) {
  const int count = list.counts[center];
  const int* row = list.rows[center];
  if (count < 0 || count > list.capacity || (count > 0 && !row)) return {Fault::count, center, count};
  const Site here = center_ = sites[center];
  const double reach = cutoff * cutoff;
  const int mask = list.index_mask;
  Neighbor* const first = room_for(found_storage_, count);
  Neighbor* next = first;
  for (int entry = 0; entry < count; ++entry) {
    const int atom = row[entry] & mask;
    if (static_cast<size_t>(atom) >= sites.size()) [[unlikely]]
      return {Fault::index, center, atom};
    const Site& site = sites[atom];
    const double dx = site.x - here.x;
    const double dy = site.y - here.y;
    const double dz = site.z - here.z;
    const double r2 = dx * dx + dy * dy + dz * dz;
    *next = {r2, atom, site.element};
    next += r2 <= reach;
  }
  found_ = {first, next};
  cutoff_ = cutoff;
  double nearest = INFINITY;
  for (const Neighbor& neighbor : found_) nearest = std::min(neighbor.r2, nearest);
  nearest_r2_ = nearest;
  if (nearest >= limits::kContact * limits::kContact) return {};
  return {Fault::contact, center,
          std::find_if(first, next, [&](const Neighbor& j) { return j.r2 == nearest; })->atom};
}

bool Surroundings::clear_of(std::span<const double> closest) const {
  const double largest = *std::max_element(closest.begin(), closest.end());
  return nearest_r2_ >= largest * largest ||
         std::all_of(found_.begin(), found_.end(),
                     [&](const Neighbor& j) { return j.r2 >= closest[j.element] * closest[j.element]; });
}

double Surroundings::nearest() const { return std::sqrt(nearest_r2_); }

int Surroundings::count_within(double distance) const {
  const double r2 = distance * distance;
  if (nearest_r2_ >= r2) return 0;
  return static_cast<int>(
      std::count_if(found_.begin(), found_.end(), [&](const Neighbor& j) { return j.r2 < r2; }));
}

// Leaves the count of each element in counts_.
std::span<Surroundings::Neighbor> Surroundings::keep_nearest(std::span<Neighbor> kept,
                                                             const Selection& selection) {
  const auto drop_farthest = [&](auto first, int64_t staying) {
    std::nth_element(first, first + staying, kept.end(), [](const Neighbor& a, const Neighbor& b) {
      return a.r2 != b.r2 ? a.r2 < b.r2 : a.atom < b.atom;
    });
    kept = {kept.begin(), first + staying};
  };
  if (std::ssize(kept) > selection.total) drop_farthest(kept.begin(), selection.total);
  counts_.assign(selection.most.size(), 0);
  if (counts_.size() == 1) {
    counts_[0] = std::ssize(kept);
  } else {
    for (const Neighbor& neighbor : kept) ++counts_[neighbor.element];
  }
  for (int element = 0; element < std::ssize(counts_); ++element) {
    if (counts_[element] <= selection.most[element]) continue;
    counts_[element] = selection.most[element];
    drop_farthest(
        std::partition(kept.begin(), kept.end(), [&](const Neighbor& j) { return j.element != element; }),
        counts_[element]);
  }
  return kept;
}

int Surroundings::select(std::span<const Site> sites, const Selection& selection, Pairs& pairs) {
  std::span<Neighbor> within = found_;
  if (selection.cutoff < cutoff_) {
    Neighbor* next = room_for(kept_storage_, found_.size());
    const double reach = selection.cutoff * selection.cutoff;
    for (const Neighbor& neighbor : found_) {
      *next = neighbor;
      next += neighbor.r2 <= reach;
    }
    within = {kept_storage_.data(), next};
  }
  const std::span<Neighbor> kept = keep_nearest(within, selection);

  // Each count becomes the place of its element's next neighbour.
  for (int64_t& count : counts_) {
    const int64_t start = pairs.size();
    pairs.starts.push_back(start + std::exchange(count, start));
  }
  const Size size = pairs.size();
  int* atoms = room_for(pairs.atoms, size);
  double* r2 = room_for(pairs.r, size);
  double* d[3] = {room_for(pairs.d[0], size), room_for(pairs.d[1], size), room_for(pairs.d[2], size)};
  const Site here = center_;
  const auto place = [&](const Neighbor& neighbor, int64_t at) {
    const Site& site = sites[neighbor.atom];
    atoms[at] = neighbor.atom;
    r2[at] = neighbor.r2;
    d[0][at] = site.x - here.x;
    d[1][at] = site.y - here.y;
    d[2][at] = site.z - here.z;
  };
  if (counts_.size() == 1) {
    for (int64_t at = counts_[0]; const Neighbor& neighbor : kept) place(neighbor, at++);
  } else {
    for (const Neighbor& neighbor : kept) place(neighbor, counts_[neighbor.element]++);
  }
  return static_cast<int>(within.size() - kept.size());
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
