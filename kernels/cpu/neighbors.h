#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/buffers.h"
#include "kernels/engine.h"

// From the caller's neighbour list to the pairs that a term sums over, and from their gradients to forces.
namespace dptab::cpu {

// An atom in angstrom. One that the potential ignores lies at infinity, where no cutoff reaches it.
struct alignas(32) Site {
  double x, y, z;
  int element;
};

// Checks every type and position on the way.
Fault make_sites(const Atoms& atoms, double angstrom, std::span<Site> sites);

// The selected neighbours of a block's centres, centre by centre and within that by element.
struct Pairs {
  int elements = 0;
  std::vector<int64_t> starts;  // [centre * elements + element], and the end
  std::vector<int> atoms;
  Aligned<double> d[3];         // from the centre
  Aligned<double> r;            // holds its square until a kernel takes the root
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

// The neighbours of one centre at a time.
class Surroundings {
 public:
  // Filters the centre's row, checking its count and each index before use.
  Fault find(std::span<const Site> sites, const NeighborList& list, int center, double cutoff);

  // Whether no neighbour is closer than its element's limit.
  bool clear_of(std::span<const double> closest) const;
  double nearest() const;
  int count_within(double distance) const;

  // Appends the centre to `pairs`, and returns how many neighbours the selection's limits dropped.
  int select(std::span<const Site> sites, const Selection& selection, Pairs& pairs);

 private:
  struct Neighbor {
    double r2;
    int atom;
    int element;
  };

  std::span<Neighbor> keep_nearest(std::span<Neighbor> kept, const Selection& selection);

  Site center_{};
  double cutoff_ = 0;
  double nearest_r2_ = 0;
  std::span<Neighbor> found_;
  std::vector<Neighbor> found_storage_;
  std::vector<Neighbor> kept_storage_;
  std::vector<int64_t> counts_;  // by element
};

// Adds the pairs' forces and per-atom virials to the outputs.
void add_forces(const Pairs& pairs, std::span<const int> centers, const Outputs& outputs, Units units);

// Adds the per-atom virial of a force -gradient at d.
void add_virial(const Outputs& outputs, int atom, const double (&d)[3], const double (&gradient)[3],
                double scale);

}  // namespace dptab::cpu
