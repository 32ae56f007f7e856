#pragma once

#include <span>
#include <utility>
#include <vector>

#include "kernels/cpu/buffers.h"
#include "kernels/engine.h"

// From the caller's neighbour list to the pairs that a term sums over, and from their gradients to forces.
namespace dptab::cpu {

// An atom in angstrom. One that the potential ignores lies at infinity, where no cutoff reaches it.
struct alignas(32) Site {
  double x, y, z;
  uint64_t key;  // its element in the upper half, and its index in the lower
};

inline int element_of(uint64_t key) { return static_cast<int>(key >> 32); }
inline int atom_of(uint64_t key) { return static_cast<int>(key); }

// Checks every type and position on the way.
Fault make_sites(const Atoms& atoms, double angstrom, std::span<Site> sites);

// The selected neighbours of a block's centres, centre by centre and within that by element.
struct Pairs {
  int elements = 0;
  std::vector<int64_t> starts;  // [centre * elements + element], and the end
  std::vector<int> atoms;
  Aligned<double> d[3];         // from the centre
  Aligned<double> r;            // followed by ones
  Aligned<double> gradient[3];  // of the centre's energy, by d

  void clear(int element_count) {
    elements = element_count;
    starts.assign(1, 0);
  }
  int centers() const { return static_cast<int>((starts.size() - 1) / elements); }
  int64_t size() const { return starts.back(); }
  int64_t begin(int64_t center, int element = 0) const { return starts[center * elements + element]; }
  int64_t end(int64_t center) const { return begin(center + 1); }
};

// Some neighbours of a centre. A vector of infinite distances follows them.
struct Nearby {
  Aligned<double> r2;
  Aligned<uint64_t> keys;
  int64_t count = 0;

  void reserve(Size most) {
    room_for(r2, most);
    room_for(keys, most);
  }
};

// The neighbours of one centre at a time.
struct Surroundings {
  Site center{};
  double cutoff = 0;
  Nearby found;
  double nearest = 0;
  bool is_clear = false;  // no neighbour is closer than its element's limit

  int count_within(double distance) const;

  // Scratch.
  Aligned<uint32_t> listed;
  Nearby selected;
  Nearby of_element;
  std::vector<std::pair<double, uint64_t>> undecided;  // r2 and key

  // Fills `to` up to `count`. Equal distances go to the lower atom index.
  void add_nearest_undecided(Nearby& to, int64_t count);
};

// Adds the pairs' forces and per-atom virials to the outputs.
void add_forces(const Pairs& pairs, std::span<const int> centers, const Outputs& outputs, Units units);

// Adds the per-atom virial of a force -gradient at d.
void add_virial(const Outputs& outputs, int atom, const double (&d)[3], const double (&gradient)[3],
                double scale);

}  // namespace dptab::cpu
