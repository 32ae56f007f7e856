#pragma once

#include <span>

#include "kernels/engine.h"
#include "lammps.h"
#include "neigh_list.h"

// LAMMPS's arrays as the engines take them.
namespace dptab::style {

// What any member of an ensemble is evaluated on. It is valid until LAMMPS next moves or adds atoms.
struct Frame {
  Atoms atoms;
  NeighborList neighbors;
  Units units;
};

// An array from LAMMPS's Memory class, whose rows are contiguous. It may be null if it has no rows.
inline View<double> view_of(double** array, Size rows, Size columns) {
  const auto count = static_cast<size_t>((rows * columns).get());
  return {{count > 0 ? array[0] : nullptr, count}, rows, columns};
}

// Without parameters and units. `element_of_type` tells which types the model ignores.
Frame current_frame(const LAMMPS_NS::LAMMPS* lmp, const LAMMPS_NS::NeighList& list,
                    std::span<const int> element_of_type);

// Tells the engine how long a trajectory is, if this is one, and when to tune itself. It is evaluated every
// `period` steps.
void set_trajectory(const LAMMPS_NS::LAMMPS* lmp, int64_t period, Atoms& atoms);

// Whether a fix or compute takes finite differences within a step, which would magnify a tuned engine's
// rounding.
bool takes_differences(const LAMMPS_NS::LAMMPS* lmp);

// Throws if special_bonds keeps a partner of one of this rank's atoms out of the model's neighbour list.
void require_visible_partners(const LAMMPS_NS::LAMMPS* lmp, std::span<const int> element_of_type);

}  // namespace dptab::style
