#pragma once

#include "kernels/gpu/device/block.h"

// A centre's neighbours, and the forces on them.
namespace dptab::gpu {

// From a centre to a neighbour, in angstrom.
struct Pair {
  double d[3];
  double squared;
  int element;
  int atom;
};

DPTAB_DEVICE Pair pair_of(const Chunk& chunk, const Site& center, int site) {
  const Site other = chunk.sites[site];
  Pair pair{{}, 0, other.element, other.atom};
  for (int k = 0; k < 3; ++k) pair.d[k] = (other.position[k] - center.position[k]) * chunk.inverse_length;
  pair.squared = pair.d[0] * pair.d[0] + pair.d[1] * pair.d[1] + pair.d[2] * pair.d[2];
  return pair;
}

// One of the lists of this block's row.
struct List {
  int* sites;
  int* count;
};

DPTAB_DEVICE List list_of(const Chunk& chunk, int list) {
  const int64_t index = int64_t{block()} * chunk.lists + list;
  return {chunk.neighbors + index * chunk.capacity, chunk.counts + index};
}

DPTAB_DEVICE Report::Bank& bank_of(const Chunk& chunk, int row) {
  return chunk.results.report->banks[row % Report::kBanks];
}

DPTAB_DEVICE void record_fault(Report& report, Fault::Kind kind, int atom, int detail) {
  atomicMax(&report.faults[kind], ~(Counter(atom) << 32 | Counter(detail)));
}

DPTAB_DEVICE Pack<double, 9> virial_of(const double* d, const double* f) {
  return {{d[0] * f[0], d[1] * f[1], d[2] * f[2], d[0] * f[1], d[0] * f[2], d[1] * f[2], d[1] * f[0],
           d[2] * f[0], d[2] * f[1]}};
}

DPTAB_DEVICE void add_atom_virial(const Results& results, int atom, const Pack<double, 9>& virial) {
  if (results.virials == nullptr) return;
  for (int k = 0; k < 9; ++k) atomicAdd(results.virials + int64_t{atom} * 9 + k, virial[k]);
}

// Puts forces on neighbours, and keeps their reaction and their virial until `finish`.
class Forces {
 public:
  DPTAB_DEVICE void add(const Results& results, const Pair& pair, const double* force) {
    const Pack<double, 9> virial = virial_of(pair.d, force);
    for (int k = 0; k < 3; ++k) {
      atomicAdd(results.forces + int64_t{pair.atom} * 3 + k, force[k]);
      sums_[9 + k] -= force[k];
    }
    for (int k = 0; k < 9; ++k) sums_[k] += virial[k];
    add_atom_virial(results, pair.atom, virial);
  }

  // All lanes of a warp call it.
  DPTAB_DEVICE void finish(const Chunk& chunk, int center) {
    const double sum = warp_sums(sums_);
    if (lane() >= 12 || sum == 0) return;
    double* forces = chunk.results.forces + int64_t{center} * 3;
    atomicAdd(lane() < 9 ? bank_of(chunk, block()).virial + lane() : forces + (lane() - 9), sum);
  }

 private:
  double sums_[16] = {};  // the virial, then the force on the centre
};

}  // namespace dptab::gpu
